-- WooCommerce's order lines, from the tables of high-performance order storage.
-- A refund is an order of its own, whose lines come off its parent's. Change wp_ to your prefix.
SELECT o.id AS order_id, o.parent_order_id, o.status, o.customer_id, o.billing_email,
       o.date_created_gmt, o.date_updated_gmt,
       i.order_item_id, product.meta_value AS product_id, quantity.meta_value AS quantity
FROM wp_wc_orders o
JOIN wp_woocommerce_order_items i ON i.order_id = o.id AND i.order_item_type = 'line_item'
JOIN wp_woocommerce_order_itemmeta product ON product.order_item_id = i.order_item_id AND product.meta_key = '_product_id'
JOIN wp_woocommerce_order_itemmeta quantity ON quantity.order_item_id = i.order_item_id AND quantity.meta_key = '_qty'
WHERE o.type IN ('shop_order', 'shop_order_refund')
  AND product.meta_value <> '0' -- a deleted product
  AND COALESCE(o.date_updated_gmt, o.date_created_gmt) >= :since
