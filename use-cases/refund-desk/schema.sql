CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  customer_id TEXT NOT NULL,
  description TEXT NOT NULL,
  total_pence INTEGER NOT NULL,
  status TEXT NOT NULL
);
CREATE INDEX orders_by_customer ON orders (customer_id);

CREATE TABLE refund_request (
  id INTEGER PRIMARY KEY,
  order_id INTEGER NOT NULL REFERENCES orders,
  customer_id TEXT NOT NULL,
  reason TEXT NOT NULL
);

INSERT INTO orders VALUES
  (1, 'c_sofia', 'Headphones', 18900, 'delivered'),
  (2, 'c_sofia', 'Laptop dock', 7450, 'delivered'),
  (3, 'c_lukas', 'Coffee grinder', 32000, 'delivered');
