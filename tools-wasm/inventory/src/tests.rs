use super::*;

#[test]
fn stock_and_demand_come_from_the_same_product() {
    assert_eq!(get_inventory("sku_123").unwrap().available_units, 42);
    assert_eq!(get_demand("sku_123").unwrap().requested_units, 31);
}

#[test]
fn an_unknown_product_is_an_error_that_lists_the_known_ones() {
    let error = get_demand("sku_0").err().unwrap().to_string();
    assert!(error.contains("`sku_0`") && error.contains("sku_123"), "{error}");
}
