# Each alert about an agent takes its `team` label from toolpin_agent_info, so Alertmanager can route on it.
# Links start with the server's public_url, or else with the address that Prometheus scrapes.
groups:
  - name: toolpin-advice
    rules:
      - alert: ToolpinSwitchAdvised
        expr: |
          (
            max without (guidance) (toolpin_strategy_info)
            and on (instance, agent) toolpin_switch_recommended == 1
            and on (instance, agent) toolpin_change_worth_alerting == 1
          ) * on (instance, agent) group_left (team) toolpin_agent_info
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.agent }} should switch from {{ $labels.current }} to {{ $labels.recommended }}."
          description: Its page in toolpin has the saving and the config to paste.
          runbook: docs/runbook.md#toolpinswitchadvised
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpinswitchadvised'
          page_url: &page '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/agent?name={{ urlquery $labels.agent }}{{ with $labels.model }}&cohort={{ urlquery . }}{{ with $labels.environment }}+in+{{ urlquery . }}{{ end }}{{ end }}'

      - alert: ToolpinPinsOutOfDate
        expr: |
          (toolpin_pin_change_recommended == 1 and toolpin_change_worth_alerting == 1)
          * on (instance, agent) group_left (team) toolpin_agent_info
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.agent }} would do better with other pins."
          description: Its page in toolpin has the pins to add and drop.
          runbook: docs/runbook.md#toolpinpinsoutofdate
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpinpinsoutofdate'
          page_url: *page

      # The two alerts above speak for the lead cohort.
      - alert: ToolpinCohortChangeAdvised
        expr: |
          (
            toolpin_cohort_change_worth_alerting == 1
            and on (instance, agent, model, environment) toolpin_cohort_info{lead="false"}
          ) * on (instance, agent) group_left (team) toolpin_agent_info
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.agent }} would do better with another setup on {{ $labels.model }}."
          description: Its page in toolpin has each cohort's saving and config.
          runbook: docs/runbook.md#toolpincohortchangeadvised
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpincohortchangeadvised'
          page_url: *page

  # An experiment keeps its status for the whole analysis window, so its alert ends a day after it does.
  - name: toolpin-experiments
    rules:
      - alert: ToolpinExperimentFailed
        expr: |
          (
            max without (state) (toolpin_experiment_info{status=~"harmful|invalid"})
            and on (instance, agent, experiment, model, environment)
            time() - toolpin_experiment_last_active_timestamp_seconds < 86400
          ) * on (instance, agent) group_left (team) toolpin_agent_info
        labels:
          severity: warning
        annotations:
          summary: "The experiment {{ $labels.experiment }} of {{ $labels.agent }} is {{ $labels.status }}{{ with $labels.model }} on {{ . }}{{ end }}{{ with $labels.environment }} in {{ . }}{{ end }}."
          description: toolpin stops such an experiment only if it assigns the arms itself.
          runbook: docs/runbook.md#toolpinexperimentfailed
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpinexperimentfailed'
          page_url: *page

  # The analysis has already allowed for chance, so harm alerts at once.
  - name: toolpin-changes
    rules:
      - alert: ToolpinChangeHurt
        expr: |
          toolpin_change_hurt
          * on (instance, agent, change) group_left (kind, what) clamp_max(toolpin_change_timestamp_seconds, 1)
          * on (instance, agent) group_left (team) toolpin_agent_info
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.agent }}{{ with $labels.model }} on {{ . }}{{ end }}{{ with $labels.environment }} in {{ . }}{{ end }} does its job worse since a change. {{ $labels.what }}."
          description: Success or the use of a tool clearly fell, or errors rose. The link opens the change.
          runbook: docs/runbook.md#toolpinchangehurt
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpinchangehurt'
          page_url: &change '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/agent?name={{ urlquery $labels.agent }}{{ with $labels.model }}&cohort={{ urlquery . }}{{ with $labels.environment }}+in+{{ urlquery . }}{{ end }}{{ end }}&section=changes{{ with $labels.change }}#change-{{ . }}{{ end }}'

      - alert: ToolpinChangeWorse
        expr: (toolpin_change_worse == 1) * on (instance, agent) group_left (team) toolpin_agent_info
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.agent }}{{ with $labels.model }} on {{ . }}{{ end }}{{ with $labels.environment }} in {{ . }}{{ end }} does worse since its last change of setup."
          description: The link opens the change, with the figures from before and after.
          runbook: docs/runbook.md#toolpinchangeworse
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpinchangeworse'
          page_url: *change

      - alert: ToolpinSuccessFell
        expr: |
          max without (code) (toolpin_cohort_findings{code="success_fell"})
          * on (instance, agent) group_left (team) toolpin_agent_info
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.agent }}{{ with $labels.model }} on {{ . }}{{ end }}{{ with $labels.environment }} in {{ . }}{{ end }} succeeds less often, and no change explains it."
          description: The link opens its success by day.
          runbook: docs/runbook.md#toolpinsuccessfell
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpinsuccessfell'
          page_url: *change

  # "recent" is the last 24 hours and "baseline" the 7 days before them. Both must be large enough to compare.
  - name: toolpin-agents
    rules:
      - alert: ToolpinSearchSlower
        expr: |
          (
            toolpin_period_search_median_seconds{period="recent"}
              > ignoring (period) 1.5 * toolpin_period_search_median_seconds{period="baseline"}
              > ignoring (period) 0.5 + toolpin_period_search_median_seconds{period="baseline"}
            and ignoring (period) min without (period) (toolpin_period_timed_searches) >= 30
          ) * on (instance, agent) group_left (team) toolpin_agent_info
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.agent }} now waits {{ printf "%.1f" $value }} s for the median search.'
          description: That is over 1.5 times the wait of the week before.
          runbook: docs/runbook.md#toolpinsearchslower
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpinsearchslower'
          page_url: *page

      - record: toolpin:period_settled_searches:sum
        expr: sum without (outcome) (toolpin_period_searches{outcome!="unknown"})

      - record: toolpin:period_fruitless_searches:ratio
        expr: |
          sum without (outcome) (toolpin_period_searches{outcome=~"unused|empty"})
          / (toolpin:period_settled_searches:sum >= 100)

      - alert: ToolpinFruitlessSearchesUp
        expr: |
          (
            toolpin:period_fruitless_searches:ratio{period="recent"}
              > ignoring (period) 0.15 + toolpin:period_fruitless_searches:ratio{period="baseline"}
          ) * on (instance, agent) group_left (team) toolpin_agent_info
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the searches of {{ $labels.agent }} lead to no call."
          description: That is over 15 points more than in the week before.
          runbook: docs/runbook.md#toolpinfruitlesssearchesup
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpinfruitlesssearchesup'
          page_url: *page

      - alert: ToolpinCacheHitsDown
        expr: |
          (
            toolpin_period_cache_hit_ratio{period="recent"}
              < ignoring (period) toolpin_period_cache_hit_ratio{period="baseline"} - 0.2
            and ignoring (period) min without (period) (toolpin_period_requests) >= 100
          ) * on (instance, agent) group_left (team) toolpin_agent_info
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.agent }} reads only {{ $value | humanizePercentage }} of its prompts from the cache."
          description: That is over 20 points less than in the week before.
          runbook: docs/runbook.md#toolpincachehitsdown
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpincachehitsdown'
          page_url: *page

      # The second half catches an agent whose very first requests fail, which increase() cannot see.
      - record: toolpin:tool_search_errors:increase15m
        expr: |
          increase(toolpin_request_errors_total{kind!="other"}[15m]) > 0
          or (
            toolpin_request_errors_total{kind!="other"} > 0
            unless last_over_time(toolpin_request_errors_total[1h] offset 15m)
          )

      # An agent that has not been analysed yet has no team, and must still alert.
      - alert: ToolpinToolSearchErrors
        expr: |
          toolpin:tool_search_errors:increase15m * on (instance, agent) group_left (team) toolpin_agent_info
          or on (instance, agent) toolpin:tool_search_errors:increase15m
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "The provider refuses requests of {{ $labels.agent }} with a 400: {{ $labels.kind }}."
          description: The tool search setup is invalid, and retrying will not help.
          runbook: docs/runbook.md#toolpintoolsearcherrors
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpintoolsearcherrors'
          page_url: *page

      # Silence is measured up to the last analysis, so a stale analysis does not make every agent look silent.
      # An agent whose last request never moved was imported once and never sent anything.
      - alert: ToolpinAgentSilent
        expr: |
          (
            (
              toolpin_last_analysis_timestamp_seconds - on (instance) group_right toolpin_last_request_timestamp_seconds
            ) > clamp_min(2 * toolpin_longest_pause_seconds, 2 * 3600)
            and toolpin_sessions >= 20
            and changes(toolpin_last_request_timestamp_seconds[14d:1h]) > 0
          ) * on (instance, agent) group_left (team) toolpin_agent_info
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.agent }} has sent nothing for {{ $value | humanizeDuration }}."
          description: That is over twice its longest pause so far.
          runbook: docs/runbook.md#toolpinagentsilent
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpinagentsilent'
          page_url: *page

  - name: toolpin-service
    rules:
      - alert: ToolpinAnalysisStale
        expr: |
          time() - (toolpin_last_analysis_timestamp_seconds or toolpin_start_timestamp_seconds)
            > 3 * toolpin_analysis_interval_seconds
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "toolpin on {{ $labels.instance }} has finished no analysis for {{ $value | humanizeDuration }}."
          description: The advice, and the alerts that rest on it, are out of date.
          runbook: docs/runbook.md#toolpinanalysisstale
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpinanalysisstale'

      - alert: ToolpinAgentLimitReached
        expr: increase(toolpin_agent_limit_rejections_total[1h]) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "toolpin on {{ $labels.instance }} turns new agents away."
          description: All max_agents places are held by agents that were active in the last day.
          runbook: docs/runbook.md#toolpinagentlimitreached
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpinagentlimitreached'

      - alert: ToolpinRecordsRejected
        expr: |
          sum without (outcome) (increase(toolpin_ingest_records_total{outcome="rejected"}[1h]))
            > 0.01 * sum without (outcome) (increase(toolpin_ingest_records_total[1h]))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "toolpin on {{ $labels.instance }} rejects over 1% of the records that it is sent."
          description: The advice lacks that traffic. Each sender is told why.
          runbook: docs/runbook.md#toolpinrecordsrejected
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpinrecordsrejected'

      - alert: ToolpinStoreFailing
        expr: toolpin_store_writable == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "toolpin on {{ $labels.instance }} cannot write its store."
          description: Senders are told to retry, and lose traffic once their buffers are full.
          runbook: docs/runbook.md#toolpinstorefailing
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpinstorefailing'

      - alert: ToolpinSettingsRefused
        expr: toolpin_settings_valid == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "toolpin on {{ $labels.instance }} refused its changed settings."
          description: It runs on the old ones, and would not start again with the new.
          runbook: docs/runbook.md#toolpinsettingsrefused
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpinsettingsrefused'

      - alert: ToolpinDown
        expr: up{job="toolpin"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Prometheus cannot scrape toolpin on {{ $labels.instance }}."
          description: No other toolpin alert can fire until it can. Prometheus's Targets page gives the reason.
          runbook: docs/runbook.md#toolpindown
          runbook_url: '{{ $url := print "http://" $labels.instance }}{{ range printf "last_over_time(toolpin_public_url_info{instance=%q}[1d])" $labels.instance | query }}{{ $url = .Labels.url }}{{ end }}{{ $url }}/runbook#toolpindown'
