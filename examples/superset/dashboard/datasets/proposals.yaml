table_name: proposals
schema: credence_reports
main_dttm_col: proposed_at
columns:
- {column_name: case_id, type: TEXT}
- {column_name: proposal_seq, type: BIGINT}
- {column_name: outcome, type: TEXT}
- {column_name: detail_text, type: TEXT}
- {column_name: reason, type: TEXT}
- {column_name: status, type: TEXT}
- {column_name: proposed_by, type: TEXT}
- {column_name: proposed_at, type: TIMESTAMP WITH TIME ZONE, is_dttm: true}
- {column_name: answered_by, type: TEXT}
- {column_name: answered_at, type: TIMESTAMP WITH TIME ZONE, is_dttm: true}
- {column_name: note, type: TEXT}
- {column_name: decision_seq, type: BIGINT}
- {column_name: week, type: TEXT, expression: 'to_char(date_trunc(''week'', proposed_at), ''YYYY-MM-DD'')'}
metrics:
- {metric_name: count, verbose_name: Proposals, expression: count(*)}
- {metric_name: median_hours, verbose_name: Median, expression: percentile_cont(0.5) WITHIN GROUP (ORDER
    BY extract(epoch FROM answered_at - proposed_at) / 3600)}
- {metric_name: slow_hours, verbose_name: 90th percentile, expression: percentile_cont(0.9) WITHIN GROUP
    (ORDER BY extract(epoch FROM answered_at - proposed_at) / 3600)}
uuid: bcff291a-2d69-5aeb-9f62-56553dbe9d60
database_uuid: c08413c6-5416-5ee9-8a38-0ce2a48112b5
version: 1.0.0
