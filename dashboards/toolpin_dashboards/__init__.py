"""Prometheus metrics, and the code that generates the Grafana dashboards and alert rules."""
