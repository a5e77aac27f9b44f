-- Magento's products and the ids of their categories, which magento-categories.sql names.
SELECT p.entity_id AS product, c.category_id AS category
FROM catalog_product_entity p
LEFT JOIN (catalog_category_product c JOIN catalog_category_entity e ON e.entity_id = c.category_id AND e.level > 1)
  ON c.product_id = p.entity_id
