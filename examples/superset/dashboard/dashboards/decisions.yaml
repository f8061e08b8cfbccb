dashboard_title: Decisions and oversight
slug: credence
published: true
position:
  DASHBOARD_VERSION_KEY: v2
  ROOT_ID:
    id: ROOT_ID
    type: ROOT
    children: [GRID_ID]
  GRID_ID:
    id: GRID_ID
    type: GRID
    children: [ROW-1, ROW-2, ROW-3, ROW-people, ROW-4]
    parents: [ROOT_ID]
  ROW-1:
    id: ROW-1
    type: ROW
    children: [CHART-decisions, CHART-under_a_hold, CHART-with_unknowns, CHART-holds_in_force, CHART-not_standing,
      CHART-waiting]
    parents: [ROOT_ID, GRID_ID]
    meta: {background: BACKGROUND_TRANSPARENT}
  CHART-decisions:
    id: CHART-decisions
    type: CHART
    children: []
    parents: [ROOT_ID, GRID_ID, ROW-1]
    meta: {chartId: 1, width: 2, height: 16, uuid: 2bcf2a14-7afc-5ac2-91f5-051177447a02}
  CHART-under_a_hold:
    id: CHART-under_a_hold
    type: CHART
    children: []
    parents: [ROOT_ID, GRID_ID, ROW-1]
    meta: {chartId: 2, width: 2, height: 16, uuid: 0c41c96a-d26e-53a8-a460-1272eaa4204e}
  CHART-with_unknowns:
    id: CHART-with_unknowns
    type: CHART
    children: []
    parents: [ROOT_ID, GRID_ID, ROW-1]
    meta: {chartId: 3, width: 2, height: 16, uuid: 6dc1c141-4f60-545e-865e-6d02ef4adaab}
  CHART-holds_in_force:
    id: CHART-holds_in_force
    type: CHART
    children: []
    parents: [ROOT_ID, GRID_ID, ROW-1]
    meta: {chartId: 4, width: 2, height: 16, uuid: 423f57ef-b51a-5f6b-90fe-f6cddbb3d167}
  CHART-not_standing:
    id: CHART-not_standing
    type: CHART
    children: []
    parents: [ROOT_ID, GRID_ID, ROW-1]
    meta: {chartId: 5, width: 2, height: 16, uuid: 681226f9-22fe-551d-93a6-caa7f1ab6ba2}
  CHART-waiting:
    id: CHART-waiting
    type: CHART
    children: []
    parents: [ROOT_ID, GRID_ID, ROW-1]
    meta: {chartId: 6, width: 2, height: 16, uuid: c1747f27-efb2-5a67-8a95-4f1b12392f97}
  ROW-2:
    id: ROW-2
    type: ROW
    children: [CHART-by_model_and_week, CHART-flagged_by_week]
    parents: [ROOT_ID, GRID_ID]
    meta: {background: BACKGROUND_TRANSPARENT}
  CHART-by_model_and_week:
    id: CHART-by_model_and_week
    type: CHART
    children: []
    parents: [ROOT_ID, GRID_ID, ROW-2]
    meta: {chartId: 7, width: 6, height: 46, uuid: 11081c39-5a17-5e4b-ad2f-5615b1664e21}
  CHART-flagged_by_week:
    id: CHART-flagged_by_week
    type: CHART
    children: []
    parents: [ROOT_ID, GRID_ID, ROW-2]
    meta: {chartId: 8, width: 6, height: 46, uuid: 5c8bf53c-4a51-5c76-bfc6-b891a7392bd1}
  ROW-3:
    id: ROW-3
    type: ROW
    children: [CHART-why_not_standing, CHART-hold_durations]
    parents: [ROOT_ID, GRID_ID]
    meta: {background: BACKGROUND_TRANSPARENT}
  CHART-why_not_standing:
    id: CHART-why_not_standing
    type: CHART
    children: []
    parents: [ROOT_ID, GRID_ID, ROW-3]
    meta: {chartId: 9, width: 6, height: 40, uuid: df924596-a372-56a1-828d-72db225f551b}
  CHART-hold_durations:
    id: CHART-hold_durations
    type: CHART
    children: []
    parents: [ROOT_ID, GRID_ID, ROW-3]
    meta: {chartId: 10, width: 6, height: 40, uuid: 0d74eac9-4b3f-59bb-8a92-6ec474200ace}
  ROW-people:
    id: ROW-people
    type: ROW
    children: [CHART-time_to_answer, CHART-overturns_by_model]
    parents: [ROOT_ID, GRID_ID]
    meta: {background: BACKGROUND_TRANSPARENT}
  CHART-time_to_answer:
    id: CHART-time_to_answer
    type: CHART
    children: []
    parents: [ROOT_ID, GRID_ID, ROW-people]
    meta: {chartId: 13, width: 6, height: 40, uuid: 0c67d76f-235d-5241-8898-75b07ec9fddb}
  CHART-overturns_by_model:
    id: CHART-overturns_by_model
    type: CHART
    children: []
    parents: [ROOT_ID, GRID_ID, ROW-people]
    meta: {chartId: 14, width: 6, height: 40, uuid: 9a099a32-6fc1-5969-9784-c8f9aa98d4e3}
  ROW-4:
    id: ROW-4
    type: ROW
    children: [CHART-review_queue, CHART-flagged]
    parents: [ROOT_ID, GRID_ID]
    meta: {background: BACKGROUND_TRANSPARENT}
  CHART-review_queue:
    id: CHART-review_queue
    type: CHART
    children: []
    parents: [ROOT_ID, GRID_ID, ROW-4]
    meta: {chartId: 11, width: 6, height: 48, uuid: 32220ff0-d3a8-586e-86e0-cdee8361eb09}
  CHART-flagged:
    id: CHART-flagged
    type: CHART
    children: []
    parents: [ROOT_ID, GRID_ID, ROW-4]
    meta: {chartId: 12, width: 6, height: 48, uuid: 18dcdb9d-2eb2-5664-bafd-ea926e62f918}
metadata:
  filter_bar_orientation: HORIZONTAL
  cross_filters_enabled: false
  label_colors: {underwriter-2: '#3A6EA5', underwriter-3: '#5BB5A2', screener-1: '#9B8AC4', not known: '#B0B7C0',
    under_a_hold: '#C8553D', with_unknowns: '#E8A33D', not_known: '#B0B7C0', Waiting for review: '#E8A33D',
    Overturned: '#3A6EA5', median_hours: '#3A6EA5', slow_hours: '#A9C5E3', overturn_rate: '#3A6EA5'}
  native_filter_configuration:
  - id: NATIVE_FILTER-case_id
    name: Case
    type: NATIVE_FILTER
    filterType: filter_select
    targets:
    - column: {name: case_id}
      datasetUuid: b1db5e15-00bf-5834-9961-9cf02aff2406
    controlValues: {multiSelect: true, searchAllOptions: true}
    defaultDataMask:
      extraFormData: {}
      filterState: {}
    cascadeParentIds: []
    scope:
      rootPath: [ROOT_ID]
      excluded: []
  - id: NATIVE_FILTER-agent
    name: Model
    type: NATIVE_FILTER
    filterType: filter_select
    targets:
    - column: {name: agent}
      datasetUuid: b1db5e15-00bf-5834-9961-9cf02aff2406
    controlValues: {multiSelect: true, searchAllOptions: false}
    defaultDataMask:
      extraFormData: {}
      filterState: {}
    cascadeParentIds: []
    scope:
      rootPath: [ROOT_ID]
      excluded: [4, 5, 6, 9, 10, 11, 13]
  - id: NATIVE_FILTER-outcome
    name: Outcome
    type: NATIVE_FILTER
    filterType: filter_select
    targets:
    - column: {name: outcome}
      datasetUuid: b1db5e15-00bf-5834-9961-9cf02aff2406
    controlValues: {multiSelect: true, searchAllOptions: false}
    defaultDataMask:
      extraFormData: {}
      filterState: {}
    cascadeParentIds: []
    scope:
      rootPath: [ROOT_ID]
      excluded: [4, 5, 6, 9, 10, 11, 13]
uuid: 5f1a86f2-b471-54c6-b82c-7c0fb6733d85
version: 1.0.0
