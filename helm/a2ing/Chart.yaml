apiVersion: v2
name: a2ing
description: Classify a Kafka stream, notice new classes, and learn from as few labels as possible
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
keywords: [kafka, online-learning, active-learning, novelty-detection]
