name: sample-hotel-desk
target: {python: "hotel.py:mended"}
environment: {python: "hotel.py:Hotel"}
policy: policy.yaml
cases: cases.yaml
