apiVersion: v2
name: toolpin
description: Reads LLM agents' traffic and says which tools to pin and when to use tool search.
type: application
version: 0.1.0
appVersion: "0.1.0"
