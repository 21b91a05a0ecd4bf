/**:
  ros__parameters:
    preset: default
    sensitivity: 0.5
    ignore_mask: ''
    min_area: 2.0e-05
    frozen_after_s: 1.0
    threads: 1
    working_pixels: 0
    model: gaussian
    grey: false
    corners: shi_tomasi
    register_to: previous
    fit: ransac
    motion_check: true
    canvas_scale: 1.2
    codebook_alpha: 0.8
    codebook_beta: 1.25
    codebook_distortion: 9.0
    codebook_search_radius: 2
    codebook_promote_after: 7
    codebook_forget_after: 100
    vibe_radius: 24.0
    vibe_subsampling: 4
    gmm_deviations: 2.5
    gmm_learning_rate: 0.05
    gmm_background_share: 0.7
    world_frame: odom
