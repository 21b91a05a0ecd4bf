# Nav2's collision monitor, on Jazzy and later: slow down near a mover, and stop before it or when blind.
# Merge this into your own file: add to its `polygons` and `observation_sources`. See docs/ground-robot.md.
collision_monitor:
  ros__parameters:
    base_frame_id: base_footprint
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    transform_tolerance: 0.2
    base_shift_correction: true
    polygons: [stop_for_movers, slow_for_movers]
    stop_for_movers:
      type: circle
      radius: 1.3
      action_type: stop
      min_points: 1
      sources_names: [movers] # Otherwise a laser sets the zone off at every wall.
    slow_for_movers:
      type: circle
      radius: 3.0
      action_type: slowdown
      slowdown_ratio: 0.4
      min_points: 1
      sources_names: [movers]
    observation_sources: [movers]
    movers:
      type: pointcloud
      topic: /moving_bg/obstacles
      # No cloud comes while the detector is blind or has no pose, and the robot stops when the last is this old.
      # It must exceed the camera's latency plus the time between two frames.
      source_timeout: 0.3
      # In the base frame. Every point is an obstacle, on a ramp too.
      min_height: -2.0
      max_height: 2.0
