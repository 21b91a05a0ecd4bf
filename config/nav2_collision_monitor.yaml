# Nav2's collision monitor, on Humble or Jazzy: slow down near a mover, and stop before it.
# Merge this into your own file, beside the sources that see what stands still. docs/metres.md explains it.
collision_monitor:
  ros__parameters:
    base_frame_id: base_footprint
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    transform_tolerance: 0.2
    # No cloud comes while the detector is blind or has no pose. Jazzy then stops the robot; Humble drives on.
    source_timeout: 2.0
    base_shift_correction: true
    # Circles, since the two releases write a polygon's points differently.
    polygons: [stop_for_movers, slow_for_movers]
    stop_for_movers:
      type: circle
      radius: 0.8
      action_type: stop
    slow_for_movers:
      type: circle
      radius: 2.5
      action_type: slowdown
      slowdown_ratio: 0.4
    observation_sources: [movers]
    movers:
      type: pointcloud
      topic: /moving_bg/obstacles
      # In the base frame. The points are 0.25 m above the ground.
      min_height: 0.05
      max_height: 0.5
