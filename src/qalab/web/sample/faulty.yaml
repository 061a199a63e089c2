name: sample-hotel-desk
target: {python: "hotel.py:faulty"}
environment: {python: "hotel.py:Hotel"}
policy: policy.yaml
cases: cases.yaml
