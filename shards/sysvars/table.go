package sysvars

import "strings"

const (
	unlimited = "18446744073709551615"
	// ownSQLMode is accepted alike by MySQL and MariaDB.
	ownSQLMode = "'STRICT_TRANS_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION'"
	// TrackedByDefault is MySQL's default of session_track_system_variables.
	TrackedByDefault = "time_zone,autocommit,character_set_client,character_set_results,character_set_connection"

	sameWords = "or a full-text search would find other words on it"
)

// Table has every variable that can change an answer, a table's definition or one of Shoal's own statements, except for
// those in [HandledElsewhere]. A connection's variables are set in this order.
var Table = []Variable{
	// With tracking on, a node reports any statement that leaves state behind, so that the connection can be cleaned
	// before another client gets it.
	{Name: "autocommit", Rule: Fixed, Value: "1"},
	{Name: "session_track_schema", Rule: Fixed, Value: "1"},
	{Name: "session_track_state_change", Rule: Fixed, Value: "1"},
	// With detaching on, MySQL refuses temporary tables in an XA transaction.
	{Name: "xa_detach_on_prepare", Rule: Fixed, Value: "0", Traits: OnlyMySQL | Privileged | BetweenTransactions},

	// Shoal reads numbers and names out of the nodes' messages.
	{Name: "lc_messages", Rule: Pinned, Value: "'en_US'"},
	// Wider tracking would mark every connection as one that must be cleaned.
	{Name: "session_track_gtids", Rule: Pinned, Value: "'OFF'", Traits: OnlyMySQL | BetweenTransactions},
	{Name: "session_track_system_variables", Rule: Pinned, Value: "'" + TrackedByDefault + "'"},
	{Name: "session_track_transaction_info", Rule: Pinned, Value: "'OFF'"},
	// A pooled connection's last insert may be another client's.
	{Name: "sql_auto_is_null", Rule: Pinned, Value: "0"},
	{Name: "sql_buffer_result", Rule: Pinned, Value: "0"},

	{Name: "auto_increment_increment", Rule: ForClients, Value: "1"},
	{Name: "auto_increment_offset", Rule: ForClients, Value: "1"},
	{Name: "completion_type", Rule: ForClients, Value: "'NO_CHAIN'"},
	{Name: "cte_max_recursion_depth", Rule: ForClients, Value: "1000", Traits: OnlyMySQL},
	{Name: "div_precision_increment", Rule: ForClients, Value: "4"},
	{Name: "explain_format", Rule: ForClients, Value: "'TRADITIONAL'", Traits: OnlyMySQL, Since: 80032},
	{Name: "explicit_defaults_for_timestamp", Rule: ForClients, Value: "1", Traits: BetweenTransactions},
	{Name: "foreign_key_checks", Rule: ForClients, Value: "1"},
	{Name: "group_concat_max_len", Rule: ForClients, Value: "1048576"},
	{Name: "innodb_lock_wait_timeout", Rule: ForClients, Value: "50"},
	{Name: "innodb_strict_mode", Rule: ForClients, Value: "1", Traits: Privileged},
	{Name: "lock_wait_timeout", Rule: ForClients, Value: "31536000"},
	{Name: "max_error_count", Rule: ForClients, Value: "1024", Traits: Privileged},
	{Name: "max_execution_time", Rule: ForClients, Value: "0", Traits: OnlyMySQL},
	{Name: "max_join_size", Rule: ForClients, Value: unlimited},
	{Name: "max_recursive_iterations", Rule: ForClients, Value: "1000", Traits: OnlyMariaDB},
	{Name: "max_sort_length", Rule: ForClients, Value: "1024"},
	{Name: "max_statement_time", Rule: ForClients, Value: "0", Traits: OnlyMariaDB},
	{Name: "old_alter_table", Rule: ForClients, Value: "0", Traits: OnlyMySQL},
	{Name: "restrict_fk_on_non_standard_key", Rule: ForClients, Value: "1", Traits: OnlyMySQL, Since: 80400},
	{Name: "show_create_table_verbosity", Rule: ForClients, Value: "0", Traits: OnlyMySQL},
	{Name: "show_gipk_in_create_table_and_information_schema", Rule: ForClients, Value: "1", Traits: OnlyMySQL},
	{Name: "sql_big_selects", Rule: ForClients, Value: "1"},
	{Name: "sql_generate_invisible_primary_key", Rule: ForClients, Value: "0", Traits: OnlyMySQL | Privileged},
	{Name: "sql_mode", Rule: ForClients, Value: ownSQLMode},
	{Name: "sql_notes", Rule: ForClients, Value: "1"},
	{Name: "sql_quote_show_create", Rule: ForClients, Value: "1"},
	{Name: "sql_require_primary_key", Rule: ForClients, Value: "0", Traits: OnlyMySQL | Privileged},
	{Name: "sql_safe_updates", Rule: ForClients, Value: "0"},
	{Name: "sql_select_limit", Rule: ForClients, Value: unlimited},
	{Name: "sql_warnings", Rule: ForClients, Value: "0"},
	{Name: "time_zone", Rule: ForClients, Value: "'+00:00'"},
	{Name: "transaction_isolation", Rule: ForClients, Value: "'REPEATABLE-READ'"},
	{Name: "transaction_read_only", Rule: ForClients, Value: "0"},
	{Name: "unique_checks", Rule: ForClients, Value: "1"},

	{Name: "block_encryption_mode", Rule: Followed, Traits: OnlyMySQL},
	{Name: "collation_server", Rule: Followed},
	{Name: "default_collation_for_utf8mb4", Rule: Followed, Traits: OnlyMySQL},
	{Name: "default_week_format", Rule: Followed},
	{Name: "innodb_ft_enable_stopword", Rule: Followed},
	{Name: "lc_time_names", Rule: Followed},
	{Name: "max_points_in_geometry", Rule: Followed, Traits: OnlyMySQL},
	{Name: "updatable_views_with_limit", Rule: Followed},
	{Name: "windowing_use_high_precision", Rule: Followed, Traits: OnlyMySQL},

	{Name: "default_storage_engine", Rule: Required, Value: "InnoDB", Why: "which transactions need"},
	{Name: "innodb_ft_max_token_size", Rule: Required, Why: sameWords},
	{Name: "innodb_ft_min_token_size", Rule: Required, Why: sameWords},
	{Name: "innodb_ft_server_stopword_table", Rule: Required, Why: sameWords},
	{Name: "innodb_ft_user_stopword_table", Rule: Required, Why: sameWords},
	{Name: "innodb_rollback_on_timeout", Rule: Required, Value: "OFF", Why: "so a lock timeout undoes one statement"},
	{Name: "lower_case_table_names", Rule: Required, Why: "or names would mean other tables on it"},
	{Name: "ngram_token_size", Rule: Required, Why: sameWords},
	{Name: "wsrep_on", Rule: Required, Value: "OFF", Why: "since Galera has no XA"},

	{Name: "default_table_encryption", Rule: Advised, Why: "or only some of a table's rows are encrypted"},
	{Name: "innodb_deadlock_detect", Rule: Advised, Why: "or deadlocks end differently on it"},
	{Name: "innodb_default_row_format", Rule: Advised, Why: "or it may refuse a key that the home node accepts"},
	{Name: "innodb_page_size", Rule: Advised, Why: "or it may refuse a row that the home node accepts"},
	{Name: "local_infile", Rule: Advised, Value: "ON", Why: "which LOAD DATA needs"},
	{Name: "max_allowed_packet", Rule: Advised, Why: "or it may refuse a value that the home node accepts"},
}

// HandledElsewhere lists the session variables that can touch Shoal and need more than a line of [Table].
var HandledElsewhere = strings.Fields(
	// Every connection gets them from its client or from shards.ServiceSettings.
	`character_set_client character_set_connection character_set_database character_set_results character_set_server
	collation_connection collation_database net_read_timeout net_write_timeout wait_timeout ` +
		// internal/rowcopy checks them before it relies on a binary log, and blocks writers otherwise.
		`binlog_format binlog_row_image sql_log_bin`)

// Harmless lists the other session variables of MySQL 8.4. A test fails if a node has one that is in no list.
var Harmless = strings.Fields(
	// They change speed, memory or logs. A limit among them can cause an error, but no other answer.
	`big_tables binlog_direct_non_transactional_updates binlog_row_value_options binlog_rows_query_log_events
	binlog_transaction_compression binlog_transaction_compression_level_zstd bulk_insert_buffer_size
	connection_memory_chunk_size connection_memory_limit eq_range_index_dive_limit global_connection_memory_tracking
	group_replication_consistency histogram_generation_max_mem_size innodb_ddl_buffer_size innodb_ddl_threads
	innodb_parallel_read_threads innodb_table_locks innodb_tmpdir interactive_timeout internal_tmp_mem_storage_engine
	join_buffer_size keep_files_on_create long_query_time low_priority_updates max_delayed_threads max_heap_table_size
	max_insert_delayed_threads max_length_for_sort_data max_seeks_for_key max_user_connections min_examined_row_limit
	myisam_sort_buffer_size myisam_stats_method net_buffer_length net_retry_count optimizer_max_subgraph_pairs
	optimizer_prune_level optimizer_search_depth optimizer_switch parser_max_mem_size preload_buffer_size profiling
	profiling_history_size query_alloc_block_size query_prealloc_size range_alloc_block_size
	range_optimizer_max_mem_size rbr_exec_mode read_buffer_size read_rnd_buffer_size secondary_engine_cost_threshold
	select_into_buffer_size select_into_disk_sync select_into_disk_sync_delay set_operations_buffer_size
	sort_buffer_size sql_log_off tmp_table_size transaction_alloc_block_size transaction_prealloc_size ` +
		// They matter only to statements that the home node runs alone.
		`character_set_filesystem default_tmp_storage_engine end_markers_in_json explain_json_format_version
	generated_random_password_length information_schema_stats_expiry max_sp_recursion_depth optimizer_trace
	optimizer_trace_features optimizer_trace_limit optimizer_trace_max_mem_size optimizer_trace_offset
	print_identified_with_as_hex terminology_use_previous ` +
		// They have no global default that a connection could inherit.
		`error_count external_user gtid_next gtid_owned identity immediate_server_version insert_id last_insert_id
	original_commit_timestamp original_server_version proxy_user pseudo_replica_mode pseudo_slave_mode pseudo_thread_id
	rand_seed1 rand_seed2 require_row_format resultset_metadata show_create_table_skip_secondary_engine statement_id
	timestamp transaction_allow_batching use_secondary_engine warning_count`)
