const { orders } = await tools.get_orders({ customer: "c_42" });
const late = [];
for (const order of orders.filter((order) => order.status === "shipped")) {
  const shipment = await tools.get_shipment({ order: order.id });
  if (shipment.days_late > 0) late.push(shipment);
}
text(late);
