# An example: each team gets the alerts about its agents, and the platform team gets the rest.
route:
  receiver: platform
  group_by: [alertname, agent]
  routes:
    - matchers: [team="customer-care"]
      receiver: customer-care

receivers:
  - name: platform
    webhook_configs:
      - url: https://hooks.example/platform
  - name: customer-care
    webhook_configs:
      - url: https://hooks.example/customer-care
