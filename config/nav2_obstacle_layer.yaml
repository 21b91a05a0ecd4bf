# Nav2's local costmap, on Humble and later, with a layer for movers.
# Merge this into your own file: add movers_layer to its `plugins`, before the inflation. See docs/ground-robot.md.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_footprint
      rolling_window: true
      width: 10
      height: 10
      resolution: 0.05
      plugins: [movers_layer, inflation_layer]
      # A layer of its own, so that clearing its marks leaves the laser's alone.
      movers_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # In the global frame, here and below. Every point is an obstacle, wherever the floor is.
        min_obstacle_height: -10000.0
        max_obstacle_height: 10000.0
        # Nav2 clears only the cells that a ray crosses. So each cloud marks for a moment, and then clears its own marks.
        observation_sources: movers past_movers
        movers:
          topic: /moving_bg/obstacles
          data_type: PointCloud2
          # The cloud is in the world's frame. Without this, ranges would count from that frame's origin.
          sensor_frame: base_footprint
          marking: true
          clearing: false
          # Seconds since the image. It must exceed the camera's latency plus the time between two frames.
          observation_persistence: 0.3
          min_obstacle_height: -10000.0
          max_obstacle_height: 10000.0
          obstacle_max_range: 4.5
        past_movers:
          topic: /moving_bg/obstacles
          data_type: PointCloud2
          sensor_frame: base_footprint
          marking: false
          clearing: true
          observation_persistence: 1.0 # longer than the marks', by more than the time between two updates
          min_obstacle_height: -10000.0
          max_obstacle_height: 10000.0
          raytrace_max_range: 5.0 # more than is marked
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.7
