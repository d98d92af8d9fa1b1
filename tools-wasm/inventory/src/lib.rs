//! Stock and demand for a few made-up products: the example plugin.

use ptc_tool::{Result, tool};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Serialize, JsonSchema)]
struct Product {
    sku: &'static str,
    available_units: u32,
    requested_units: u32,
}

const PRODUCTS: [Product; 4] = [
    Product { sku: "sku_123", available_units: 42, requested_units: 31 },
    Product { sku: "sku_456", available_units: 7, requested_units: 19 },
    Product { sku: "sku_789", available_units: 0, requested_units: 5 },
    Product { sku: "sku_999", available_units: 250, requested_units: 0 },
];

#[derive(Serialize, JsonSchema)]
struct Inventory {
    sku: &'static str,
    available_units: u32,
}

#[derive(Serialize, JsonSchema)]
struct Demand {
    sku: &'static str,
    requested_units: u32,
}

#[derive(Serialize, JsonSchema)]
struct Stock {
    products: Vec<Product>,
}

/// Returns how many units of a product are in stock.
#[tool]
fn get_inventory(
    /// The product, such as `sku_123`.
    sku: &str,
) -> Result<Inventory> {
    let Product { sku, available_units, .. } = product(sku)?;
    Ok(Inventory { sku, available_units })
}

/// Returns how many units of a product customers have asked for.
#[tool]
fn get_demand(
    /// The product, such as `sku_123`.
    sku: &str,
) -> Result<Demand> {
    let Product { sku, requested_units, .. } = product(sku)?;
    Ok(Demand { sku, requested_units })
}

/// Lists every product with its stock and demand, for a program to filter or sum.
#[tool(callers = "programmatic")]
fn list_stock() -> Stock {
    Stock { products: PRODUCTS.to_vec() }
}

fn product(sku: &str) -> Result<Product> {
    PRODUCTS.into_iter().find(|product| product.sku == sku).ok_or_else(|| {
        let known = PRODUCTS.map(|product| product.sku).join(", ");
        format!("there is no product `{sku}`; the products are {known}").into()
    })
}

#[cfg(test)]
mod tests;
