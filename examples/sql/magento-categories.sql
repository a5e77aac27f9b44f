-- Magento's categories below the stores' roots. Adobe Commerce has row_id where this joins on entity_id.
SELECT e.entity_id AS category_id, IF(e.level > 2, e.parent_id, NULL) AS parent_id, n.value AS name
FROM catalog_category_entity e
JOIN catalog_category_entity_varchar n ON n.entity_id = e.entity_id AND n.store_id = 0
JOIN eav_attribute a ON a.attribute_id = n.attribute_id AND a.attribute_code = 'name'
WHERE e.level > 1
