slice_name: Review queue
description: What needs review, and why.
viz_type: table
params:
  viz_type: table
  all_columns: [case_id, verdict, why]
  order_by_cols: ['["verdict", true]', '["case_id", true]']
  column_config:
    verdict: {customColumnName: Verdict}
    why: {customColumnName: First reason}
    case_id: {customColumnName: Case, columnWidth: 90}
  adhoc_filters: []
  query_mode: raw
  row_limit: 1000
  include_search: true
  show_cell_bars: false
  allow_render_html: false
  table_timestamp_format: '%Y-%m-%d %H:%M'
  page_length: 0
uuid: 32220ff0-d3a8-586e-86e0-cdee8361eb09
dataset_uuid: 714d843b-1b05-56c6-9106-447c7ceca1f0
version: 1.0.0
