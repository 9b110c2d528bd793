CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id TEXT NOT NULL, item TEXT NOT NULL);
INSERT INTO orders VALUES (1, 'c_sofia', 'lamp'), (2, 'c_sofia', 'desk'), (3, 'c_lukas', 'sofa');
CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL, reason TEXT NOT NULL);
CREATE TABLE debits (n INTEGER PRIMARY KEY);
CREATE TABLE credits (n INTEGER PRIMARY KEY CHECK (n > 0));
CREATE TABLE notes (order_id INTEGER REFERENCES orders DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE cells (key TEXT PRIMARY KEY, value);
