"""One module a format. Only these know what a provider, client or telemetry standard writes."""
