slice_name: To review
description: The decisions in the review queue.
viz_type: big_number_total
params:
  viz_type: big_number_total
  metric: count
  y_axis_format: ',d'
  header_font_size: 0.6
  adhoc_filters: []
uuid: c1747f27-efb2-5a67-8a95-4f1b12392f97
dataset_uuid: 714d843b-1b05-56c6-9106-447c7ceca1f0
version: 1.0.0
