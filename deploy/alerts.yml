# Prometheus alert rules. They assume that one job, named pontoon, scrapes every node of one cluster.
groups:
  - name: pontoon-migration
    rules:
      - alert: PontoonMigrationNeedsAttention
        expr: pontoon_migration_notice == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The bridge has stopped, or has handed back unasked.
          action: "`pontoon migrate status` says why, and what to do."
      - alert: PontoonMirrorStuck
        expr: pontoon_mirror_lag_records > 0 and changes(pontoon_controller_metadata_offset[1m]) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Metadata changes wait for ZooKeeper, and none is being released.
          action: Check ZooKeeper. Until it answers, no leader is elected and no topic changes.
      - alert: PontoonZooKeeperUnreachable
        expr: pontoon_zookeeper_connected == 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has no ZooKeeper session, so it cannot act as the controller."
          action: Check ZooKeeper, and this controller's zookeeper.connect.
      - alert: PontoonLegacyBrokerInTrouble
        expr: pontoon_migration_troubled_brokers > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The controller cannot work with a running legacy broker.
          action: "`pontoon migrate status` names the broker and the fix. Swap no broker until then."
      - alert: PontoonDirectWritesAfterUpgrade
        expr: increase(pontoon_direct_writes_total[10m]) > 0 and on (instance) min_over_time(pontoon_migration_phase{phase="upgraded"}[10m]) == 1
        labels: { severity: warning }
        annotations:
          summary: No broker uses ZooKeeper, but something still writes to it.
          action: Find that tool before `pontoon migrate finalize`, after which its writes have no effect.
      - alert: PontoonImportTakesLong
        expr: max(pontoon_migration_phase{phase="importing"}) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The import has not ended.
          action: "`pontoon migrate status` says what it waits for. `pontoon migrate rollback` calls it off."

  - name: pontoon-cluster
    rules:
      - alert: PontoonNoActiveController
        expr: (max(pontoon_controller_active) or vector(0)) == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: No controller is active.
          action: Start a majority of the controllers, and check that they reach each other.
      - alert: PontoonNodeNotReady
        expr: up{job="pontoon"} == 0 or pontoon_ready == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is down or not ready."
          action: Its /readyz and its log say why.
      - alert: PontoonVoterSilent
        expr: pontoon_quorum_voter_silence_seconds > 10
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: Controller {{ $labels.voter }} has stopped fetching, so the quorum has one spare fewer.
          action: Start it, or check its network.
      - alert: PontoonFrequentElections
        expr: max(changes(pontoon_quorum_epoch[15m])) > 3
        labels: { severity: warning }
        annotations:
          summary: The quorum keeps electing.
          action: Check the controllers' network, disks and CPU.
      - alert: PontoonOfflinePartitions
        expr: pontoon_offline_partitions > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} partitions have no leader."
          action: Start the brokers that hold them.
      - alert: PontoonUnderReplicatedPartitions
        expr: pontoon_under_replicated_partitions > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} partitions lack a replica."
          action: Stop no other broker until they are in sync.
      - alert: PontoonBrokerDown
        expr: pontoon_broker_up == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Broker {{ $labels.broker }} is down.
          action: Start it, or unregister it if it is gone for good.
      - alert: PontoonLogDirectoryOffline
        expr: pontoon_broker_offline_log_directories > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has lost a log directory."
          action: Mend the disk or free some space, and restart the broker.
      - alert: PontoonConnectionsLimited
        expr: increase(pontoon_limited_connections_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps closing connections on {{ $labels.listener }} at a limit."
          action: Its log names the limit and the addresses. Mend those clients, or raise the limit.
      - alert: PontoonFeedFailing
        expr: pontoon_feed_failing == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The Redis feed is not being written.
          action: "`pontoon migrate status` says why."
