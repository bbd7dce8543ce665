image: example.invalid/driver
