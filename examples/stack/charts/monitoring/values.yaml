image: example.invalid/collector
scrapeInterval: 15s
