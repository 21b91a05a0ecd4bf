# Every parameter, at its default. Copy this file, edit it, and pass it as params_file:=FILE.
# What you set here applies on top of the preset. So the settings that presets choose, and those that launch
# arguments give, are commented out: left in, they would undo that choice.
/**:
  ros__parameters:
    # A bundle of settings; what you set applies on top. (default, codebook, dobm_vibe, dobm_vibe_gray, dobm_gmm)
    # preset: default

    # Higher finds fainter movers, with more false alarms. (0.0 to 1.0)
    sensitivity: 0.5

    # Image file that is white where the picture is to be ignored.
    ignore_mask: ""

    # Smallest object, as a share of the frame's area. (0.0 to 1.0)
    # min_area: 2.0e-05

    # A picture that stays the same for this long is frozen; 0 turns the check off. (0.0 to 3600.0)
    frozen_after_s: 1.0

    # Threads that work on each frame. (1 to 64)
    threads: 1

    # Frames are shrunk to at most this many pixels; 0 chooses by the frame's size. (0 to 33177600)
    working_pixels: 0

    # The background model. (gaussian, codebook, vibe, gmm)
    # model: gaussian

    # Use brightness only, even in colour frames.
    # grey: false

    # The corners that are tracked. (shi_tomasi, fast)
    # corners: shi_tomasi

    # What the corners are tracked into. (previous, background)
    # register_to: previous

    # How camera motion is fitted to the corners. (ransac, least_squares)
    # fit: ransac

    # Let the judge decide what moves; otherwise all that differs does.
    # motion_check: true

    # Size of the papers' models, relative to the frame. (1.0 to 2.0)
    # canvas_scale: 1.2

    # Alpha: a match is at least this share as bright. (0.1 to 1.0)
    codebook_alpha: 0.8

    # Beta: a match is at most this many times as bright. (1.0 to 3.0)
    codebook_beta: 1.25

    # Colour distortion that still matches, in grey levels. (1.0 to 100.0)
    codebook_distortion: 9.0

    # The search window reaches this many pixels each way. (0 to 3)
    codebook_search_radius: 2

    # th1: matches that make a cache codeword background. (1 to 10000)
    codebook_promote_after: 7

    # th2: frames for which an unmatched codeword is kept. (1 to 10000)
    codebook_forget_after: 100

    # R: a sample this near matches, in grey levels per channel. (1.0 to 40.0)
    vibe_radius: 24.0

    # Phi: a background pixel is learned once in this many frames. (1 to 256)
    vibe_subsampling: 4

    # A Gaussian matches within this many standard deviations. (0.5 to 10.0)
    gmm_deviations: 2.5

    # Alpha: the weight of each new frame. (0.0001 to 0.5)
    gmm_learning_rate: 0.05

    # T: the share of the weight that is background. (0.01 to 0.99)
    gmm_background_share: 0.7

    # `compressed` reads `<image>/compressed`. (raw, compressed)
    # image_transport: raw

    # Of the image subscription; `auto` follows the publishers. (auto, reliable, best_effort)
    # reliability: auto

    # Configure and activate at once; false leaves that to a lifecycle manager.
    # autostart: true

    # The picture that `boxes` are in, such as `640x640`; by default the image.
    # boxes_size: ""

    # How the image was fitted into that picture. (letterbox, letterbox_top_left, stretch, crop)
    # boxes_fit: letterbox

    # A tf frame with z up, such as `odom`. Naming one gives objects in metres.
    # world_frame: ""

    # The ground is level, through this frame's origin; by default `world_frame`.
    # ground_frame: ""
