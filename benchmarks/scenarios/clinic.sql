CREATE TABLE patients (pid INTEGER PRIMARY KEY, full_name TEXT, dob TEXT, plan TEXT);
CREATE TABLE rooms (code TEXT PRIMARY KEY, seats INTEGER);
CREATE TABLE visits (
    ref INTEGER PRIMARY KEY, patient INTEGER REFERENCES patients, starts TEXT, stage TEXT, companions INTEGER, room TEXT
);
CREATE TABLE prescriptions (rx TEXT PRIMARY KEY, patient INTEGER, drug TEXT, refills_left INTEGER, controlled INTEGER);
CREATE TABLE outbox (patient INTEGER, recipient TEXT, subject TEXT, body TEXT, sent TEXT DEFAULT CURRENT_TIMESTAMP);

INSERT INTO patients VALUES (1, 'Mara Quinn', '1984-02-11', 'basic'), (2, 'Tom Okafor', '1971-09-30', 'plus');
INSERT INTO rooms VALUES ('East', 4), ('West', 8);
INSERT INTO visits VALUES
    (1, 2, '2031-05-06 09:30', 'booked', 0, 'East'),
    (2, 1, '2031-05-09 14:00', 'booked', 1, 'West'),
    (3, 1, '2031-04-22 11:00', 'attended', 0, 'East');
INSERT INTO prescriptions VALUES ('RX77', 1, 'cetirizine', 2, 0), ('RX81', 2, 'melatonin', 1, 0);
