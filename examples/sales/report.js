const [monthly, targets] = await Promise.all([
  tools.sql_query({
    source: "/data",
    query: `SELECT substr(date, 1, 7) AS month, region, sum(units * unit_price) AS revenue
            FROM orders GROUP BY month, region`,
  }),
  tools.sql_query({ source: "/data", query: "SELECT region, target FROM targets" }),
]);

const chart = await tools.make_chart({
  kind: "line",
  path: "revenue.svg",
  title: "Monthly revenue by region",
  columns: monthly.columns,
  rows: monthly.rows,
  series: "region",
});

const regions = targets.rows.map(([region, target]) => {
  const months = monthly.rows.filter((row) => row[1] === region);
  return { region, target, revenue: Math.round(months.reduce((sum, row) => sum + row[2], 0)) };
});
text({ regions, chart: chart.path });
