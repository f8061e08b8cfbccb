table_name: reviews
schema: credence_reports
main_dttm_col: reviewed_at
columns:
- {column_name: case_id, type: TEXT}
- {column_name: review_seq, type: BIGINT}
- {column_name: decision_seq, type: BIGINT}
- {column_name: outcome, type: TEXT}
- {column_name: model, type: TEXT}
- {column_name: verdict, type: TEXT}
- {column_name: note, type: TEXT}
- {column_name: reviewed_by, type: TEXT}
- {column_name: reviewed_at, type: TIMESTAMP WITH TIME ZONE, is_dttm: true}
- {column_name: latest, type: BOOLEAN}
- {column_name: agent, type: TEXT, expression: 'coalesce(model, ''not known'')'}
metrics:
- {metric_name: count, verbose_name: Reviews, expression: count(*)}
- {metric_name: overturn_rate, verbose_name: Overturned, expression: 'avg((verdict = ''overturned'')::integer)'}
uuid: fe94690d-5046-59d5-8cd5-170352dab6b3
database_uuid: c08413c6-5416-5ee9-8a38-0ce2a48112b5
version: 1.0.0
