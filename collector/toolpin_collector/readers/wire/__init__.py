"""The providers' own request and response bodies: Messages, Responses, Chat Completions and Bedrock Converse."""
