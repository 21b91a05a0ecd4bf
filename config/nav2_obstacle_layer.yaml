# Nav2's local costmap, on Humble or Jazzy, with movers as a second source of the laser's layer.
# Merge this into your own file. docs/metres.md explains it.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_footprint
      rolling_window: true
      width: 10
      height: 10
      resolution: 0.05
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # A mark stays until a ray of the same layer passes through it. Without the laser, movers leave trails.
        observation_sources: scan movers
        scan:
          topic: /scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true
          max_obstacle_height: 2.0
          obstacle_max_range: 4.5
          raytrace_max_range: 6.0
        movers:
          topic: /moving_bg/obstacles
          data_type: PointCloud2
          # The cloud is in the world's frame. Without this, ranges would count from that frame's origin.
          sensor_frame: base_footprint
          marking: true
          clearing: false
          # In the global frame. The default maximum, 0, would drop every point.
          min_obstacle_height: 0.0
          max_obstacle_height: 2.0
          obstacle_max_range: 4.5 # less than the laser clears
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.7
