slice_name: Share of reviewed decisions that were overturned, by model
description: Each decision counts once, by its last review. A review whose verdict was erased is not counted.
viz_type: echarts_timeseries_bar
params:
  viz_type: echarts_timeseries_bar
  x_axis: agent
  metrics: [overturn_rate]
  groupby: []
  orientation: horizontal
  x_axis_sort: overturn_rate
  x_axis_sort_asc: true
  show_value: true
  adhoc_filters:
  - {expressionType: SIMPLE, clause: WHERE, subject: latest, operator: ==, comparator: true}
  - {expressionType: SIMPLE, clause: WHERE, subject: verdict, operator: IS NOT NULL}
  show_legend: false
  rich_tooltip: true
  y_axis_format: .0%
  row_limit: 10000
uuid: 9a099a32-6fc1-5969-9784-c8f9aa98d4e3
dataset_uuid: fe94690d-5046-59d5-8cd5-170352dab6b3
version: 1.0.0
