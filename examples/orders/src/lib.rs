//! The orders and shipments of one made-up customer.

use ptc_tool::{Result, bail, tool};
use schemars::JsonSchema;
use serde::Serialize;

const CUSTOMER: &str = "c_42";
const ORDERS: u32 = 200;

#[derive(Serialize, JsonSchema)]
struct Order {
    id: u32,
    /// `shipped` or `delivered`.
    status: &'static str,
    total_eur: u32,
}

#[derive(Serialize, JsonSchema)]
struct Orders {
    orders: Vec<Order>,
}

#[derive(Serialize, JsonSchema)]
struct Shipment {
    order: u32,
    days_late: u32,
}

/// Lists all of a customer's orders.
#[tool]
fn get_orders(customer: &str) -> Result<Orders> {
    if customer != CUSTOMER {
        bail!("there is no customer `{customer}`; the only one is `{CUSTOMER}`");
    }
    let order = |id: u32| Order {
        id,
        status: if id.is_multiple_of(10) { "shipped" } else { "delivered" },
        total_eur: 20 + id * 37 % 480,
    };
    Ok(Orders { orders: (1..=ORDERS).map(order).collect() })
}

/// Says how late an order's shipment is.
#[tool]
fn get_shipment(order: u32) -> Result<Shipment> {
    if !(1..=ORDERS).contains(&order) {
        bail!("there is no order {order}");
    }
    Ok(Shipment { order, days_late: if order.is_multiple_of(70) { order / 35 } else { 0 } })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_orders_have_shipments() {
        let last = get_orders(CUSTOMER).unwrap().orders.pop().unwrap().id;
        assert!(get_shipment(last).is_ok() && get_shipment(last + 1).is_err());
    }
}
