CREATE TABLE customers (email TEXT PRIMARY KEY, name TEXT NOT NULL, postcode TEXT NOT NULL);
CREATE TABLE orders (
    id TEXT PRIMARY KEY,
    email TEXT NOT NULL REFERENCES customers,
    item TEXT NOT NULL,
    total REAL NOT NULL,
    refunded REAL NOT NULL DEFAULT 0,
    status TEXT NOT NULL,
    address TEXT NOT NULL
);

INSERT INTO customers VALUES ('ann@example.com', 'Ann', '10001'), ('bob@example.com', 'Bob', '94105');
INSERT INTO orders (id, email, item, total, status, address) VALUES
    ('A1', 'ann@example.com', 'kettle', 40, 'delivered', '3 High Street'),
    ('A2', 'ann@example.com', 'armchair', 450, 'delivered', '3 High Street'),
    ('A3', 'ann@example.com', 'lamp', 25, 'pending', '3 High Street'),
    ('B1', 'bob@example.com', 'radio', 60, 'pending', '12 Mill Lane');
