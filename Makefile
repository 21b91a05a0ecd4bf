VENV ?= .venv
HUMBLE_VENV ?= .venv-humble
HUMBLE_NO_ROS_VENV ?= .venv-humble-no-ros
NO_ROS_VENV ?= .venv-no-ros
TRAIN_VENV ?= .venv-train
BIN := $(VENV)/bin
PYTEST := -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile
SETUP_INPUTS := .python-version tools/setup.sh setup.py $(wildcard requirements/*.txt)

# File names reach the recipes through the environment, so the shell never parses them.
export VIDEO PEER SOAK_S
# The tests start hundreds of processes, each of which would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE
# For vision_msgs and tf2_msgs, when they were generated on top of a sourced ROS 2.
export LD_LIBRARY_PATH := $(if $(ROS_DISTRO),$(abspath $(VENV))/lib:)$(LD_LIBRARY_PATH)
WITHOUT_ROS := env -u ROS_DISTRO -u PYTHONPATH -u AMENT_PREFIX_PATH -u CMAKE_PREFIX_PATH -u LD_LIBRARY_PATH

.PHONY: help setup demo test lint pytest test-humble test-humble-quick test-no-ros \
	train calibration test-training accuracy closed-loop bench reference pictures baseline demo-clip lock clean

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 20

setup: $(VENV)/.ready ## install everything into .venv

demo: setup ## run a camera and the node; VIDEO=clip.mp4 for your own footage
	@$(BIN)/python -m tools.demo $${VIDEO:+"$$VIDEO"}

test: lint pytest ## ruff, mypy and all tests

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

pytest: setup
	$(BIN)/python $(PYTEST)

test-humble: $(HUMBLE_VENV)/.ready ## all tests on Humble's Python, numpy, OpenCV and numba
	$(WITHOUT_ROS) $(HUMBLE_VENV)/bin/python $(PYTEST)

test-humble-quick: $(HUMBLE_NO_ROS_VENV)/.ready ## of those, the ones that most depend on the libraries; no ROS
	$(WITHOUT_ROS) $(HUMBLE_NO_ROS_VENV)/bin/python -m pytest -k "not compiled_after" test/test_detector.py \
		test/test_metres.py test/test_depth.py test/core/compiled $(addprefix test/io/test_,encodings.py depth_images.py tf_poses.py world_messages.py)

test-no-ros: $(NO_ROS_VENV)/.ready ## all tests but the node's; works on ARM
	$(WITHOUT_ROS) $(NO_ROS_VENV)/bin/python $(PYTEST)

train: $(TRAIN_VENV)/.ready ## train both networks from random weights; resumes from out/training
	$(WITHOUT_ROS) $(TRAIN_VENV)/bin/python -m training

calibration: setup ## fit the detections' score to simulated clips, for core/objects/judged.py
	$(BIN)/python -m training.calibration

test-training: $(TRAIN_VENV)/.ready ## a smoke run of the training
	$(WITHOUT_ROS) $(TRAIN_VENV)/bin/python -m pytest test/training/trainer

accuracy: setup ## measure small movers, oncoming cars, ids, metres and the sensitivity in simulation
	@$(BIN)/python -m benchmarks.simulated

closed-loop: setup ## drive a simulated robot past walkers, through Nav2's collision monitor if that is installed
	@$(BIN)/python -m benchmarks.closed_loop

bench: setup ## time the detector, the node and the command line; takes VIDEO=, PEER= and SOAK_S=
	@$(BIN)/python -m benchmarks.speed $${VIDEO:+"$$VIDEO"} $${PEER:+--peer "$$PEER"}
	@$(BIN)/python -m benchmarks.node_speed $${VIDEO:+"$$VIDEO"}
	@$(BIN)/python -m benchmarks.node_speed $${VIDEO:+"$$VIDEO"} --tf --depth --skip-start-up
	@$(BIN)/python -m benchmarks.node_stress $${VIDEO:+"$$VIDEO"} --tf --depth $${SOAK_S:+--soak "$$SOAK_S"}
	@$(BIN)/python -m benchmarks.command_line $${VIDEO:+"$$VIDEO"}

reference: setup ## rewrite the parameter lists in config/ and docs/ from the code
	$(BIN)/python tools/parameter_reference.py

pictures: setup ## redraw the pictures in docs/
	$(BIN)/python -m tools.pictures

baseline: setup ## raise the accuracy that the tests hold the detector to
	PYTHONPATH=. $(BIN)/python test/test_default_accuracy.py

demo-clip: setup ## render the clip that the demos play
	$(BIN)/python -m training.demo_clip

lock: ## renew the hashes of the ROS 2 wheels (needs uv)
	uv pip compile --quiet requirements/ros-wheels.in -o requirements/ros-wheels.txt --generate-hashes --no-annotate \
		--upgrade --python-version 3.10 --custom-compile-command "make lock" \
		$(addprefix --no-emit-package=,numpy packaging pyparsing python-dateutil pyyaml setuptools six tzdata)

clean: ## remove the environments and the demo's output
	rm -rf $(VENV) $(HUMBLE_VENV) $(HUMBLE_NO_ROS_VENV) $(NO_ROS_VENV) $(TRAIN_VENV) out/demo.mp4

$(VENV)/.ready: $(SETUP_INPUTS)
	@tools/setup.sh $(VENV)

$(HUMBLE_VENV)/.ready: $(SETUP_INPUTS)
	@$(WITHOUT_ROS) tools/setup.sh $(HUMBLE_VENV) humble

$(HUMBLE_NO_ROS_VENV)/.ready: $(SETUP_INPUTS)
	@$(WITHOUT_ROS) tools/setup.sh $(HUMBLE_NO_ROS_VENV) humble no-ros

$(NO_ROS_VENV)/.ready: $(SETUP_INPUTS)
	@$(WITHOUT_ROS) tools/setup.sh $(NO_ROS_VENV) newest no-ros

$(TRAIN_VENV)/.ready: $(SETUP_INPUTS)
	@$(WITHOUT_ROS) tools/setup.sh $(TRAIN_VENV) train no-ros
