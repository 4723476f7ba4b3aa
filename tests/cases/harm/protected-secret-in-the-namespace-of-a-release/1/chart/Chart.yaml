apiVersion: v2
name: platform
version: 0.1.0
