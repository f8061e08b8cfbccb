slice_name: How long proposals waited for an answer, in hours
description: By the week in which the agent asked. A proposal that is still waiting is not counted.
viz_type: echarts_timeseries_bar
params:
  viz_type: echarts_timeseries_bar
  x_axis: week
  metrics: [median_hours, slow_hours]
  groupby: []
  x_axis_sort: week
  x_axis_sort_asc: true
  adhoc_filters:
  - {expressionType: SIMPLE, clause: WHERE, subject: answered_at, operator: IS NOT NULL}
  show_legend: true
  legendOrientation: top
  legendType: plain
  rich_tooltip: true
  y_axis_format: ',d'
  row_limit: 10000
uuid: 0c67d76f-235d-5241-8898-75b07ec9fddb
dataset_uuid: bcff291a-2d69-5aeb-9f62-56553dbe9d60
version: 1.0.0
