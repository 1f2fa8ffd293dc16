kafka:
  bootstrapServers: kafka:9092
dimension: 64
