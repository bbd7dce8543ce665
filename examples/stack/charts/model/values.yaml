image: example.invalid/engine
# Copies of the model. Each is a gang of a leader and its workers, in one rack.
replicas: 1
# Each worker, like the leader, takes a whole host.
workers: 1
computeMode: Exclusive
