"""Simulated vehicle sensors: the J1939 signals, at J1939's resolutions, and GNSS."""

import math
from typing import Any

import pymap3d

from fusion_sim.sensors.sensor import Fitting, SimulatedSensor, quantised
from fusion_sim.world.truck import MAX_ACCELERATION, STEP_S
from fusion_sim.world.world import World

# Made up: open sea.
LATITUDE, LONGITUDE = 56.0, 4.0
# The engine's speed in rad/s for each m/s in top gear, and how much each lower gear adds to that.
_TOP_GEAR, _TOP_RATIO, _GEAR_STEP = 12, 5.5, 1.28
_IDLE_SPEED, _DOWNSHIFT_SPEED = 63.0, 105.0


class Wheels(SimulatedSensor):
    """The wheel speed, with a scale error."""

    RATE_HZ, DELAY_S, DROPOUTS, BIAS_UNIT = 50.0, 0.004, 0.001, "m/s"
    # Worn tyres turn faster.
    SCALE = 1.006

    def measure(self, world: World) -> dict[str, Any]:
        truck = world.truck
        speed = truck.speed and max(abs(truck.speed) * self.SCALE + self.noise(0.02), 0.0)
        return {"speed": quantised(truck.direction * speed + self.bias, 1 / 256 / 3.6)}


class Imu(SimulatedSensor):
    """The yaw rate and accelerations, with biases."""

    RATE_HZ, DELAY_S, DROPOUTS, BIAS_UNIT = 50.0, 0.006, 0.001, "rad/s"
    # What is left after a stability control's own offset correction.
    YAW_RATE_BIAS = math.radians(0.02)
    YAW_RATE_NOISE = math.radians(0.15)
    ACCELERATION_BIAS = 0.04

    def measure(self, world: World) -> dict[str, Any]:
        truck, bias, noise = world.truck, self.ACCELERATION_BIAS, self.noise
        yaw_rate = truck.yaw_rate
        measured = yaw_rate + self.YAW_RATE_BIAS + self.bias + noise(self.YAW_RATE_NOISE)
        return {
            "yaw_rate": quantised(measured, 1 / 8192),
            "accel_x": quantised(truck.acceleration + truck.slope + bias + noise(0.08), 0.1),
            "accel_y": quantised(truck.speed * yaw_rate + bias + noise(0.08), 1 / 2048),
        }


class Steering(SimulatedSensor):
    """The steering wheel's angle, with a bias."""

    RATE_HZ, DELAY_S, BIAS_UNIT = 10.0, 0.006, "rad"
    BIAS = math.radians(1.5)

    def measure(self, world: World) -> dict[str, Any]:
        vehicle = world.vehicle
        angle = math.atan(world.truck.curvature * vehicle.wheelbase) * vehicle.steering_ratio
        angle += self.BIAS + self.bias + self.noise(math.radians(0.2))
        return {"angle": quantised(angle, 1 / 1024)}


class Controls(SimulatedSensor):
    """The driver's pedals, turn signal, steering torque and cruise switches."""

    RATE_HZ, DELAY_S = 10.0, 0.006

    def measure(self, world: World) -> dict[str, Any]:
        driver, truck = world.driver, world.truck
        share = (truck.direction * truck.acceleration + truck.resistance) / MAX_ACCELERATION * 0.7
        share = quantised(min(max(share, 0.0), 0.8), 0.004) if driver.is_on_accelerator else 0.0
        return {
            "brake": bool(driver.brake),
            "accelerator": 1.0 if driver.kicks_down else share,
            "kick_down": driver.kicks_down,
            "turn_signal": driver.turn_signal,
            "steering_torque": quantised(driver.steering_torque + self.noise(0.1), 1 / 16),
            "cruise_engaged": driver.is_engaged,
            "set_speed": driver.set_speed,
        }


class Gearbox(SimulatedSensor):
    """The gear that suits the truck's speed."""

    RATE_HZ, DELAY_S = 2.0, 0.006

    def measure(self, world: World) -> dict[str, Any]:
        return {"gear": _gear(world.truck.speed)[0] if world.truck.direction > 0 else -1}


class Engine(SimulatedSensor):
    """The engine speed in that gear."""

    RATE_HZ, DELAY_S, BIAS_UNIT = 5.0, 0.006, "rad/s"

    def measure(self, world: World) -> dict[str, Any]:
        speed = max(_gear(abs(world.truck.speed))[1], _IDLE_SPEED) + self.bias + self.noise(0.3)
        return {"speed": quantised(speed, math.tau / 60 / 8)}


def _gear(speed: float) -> tuple[int, float]:
    gear, engine = _TOP_GEAR, speed * _TOP_RATIO
    while gear > 1 and engine < _DOWNSHIFT_SPEED:
        gear, engine = gear - 1, engine * _GEAR_STEP
    return gear, engine


class Gnss(SimulatedSensor):
    """A GNSS receiver with a slowly wandering error, white noise and rare outliers."""

    RATE_HZ, DELAY_S, DROPOUTS, BIAS_UNIT = 5.0, 0.08, 0.005, "m"
    # Most of a receiver's error wanders slowly; little of it is white.
    WANDER_M, WANDER_S, NOISE_M = 1.0, 60.0, 0.15
    # A reflection now and then throws a fix this far.
    FALSE_RETURNS, FALSE_M = 0.002, 15.0

    def __init__(self, fitting: Fitting, seed: int) -> None:
        super().__init__(fitting, seed)
        self._wander = self._scatter(self.WANDER_M)

    def measure(self, world: World) -> dict[str, Any]:
        kept = math.exp(-self.period_steps * STEP_S / self.WANDER_S)
        self._wander = kept * self._wander + self._scatter(self.WANDER_M * math.sqrt(1 - kept**2))
        mount, (position, axis) = self.sensor.mount, world.truck.pose
        sigma = self.FALSE_M if self.random.random() < self.false_returns else self.NOISE_M
        fix = position + complex(mount.x, mount.y) * axis + self._wander + self._scatter(sigma)
        latitude, longitude, _ = pymap3d.enu2geodetic(
            fix.real, fix.imag + self.bias, 0.0, LATITUDE, LONGITUDE, 0.0
        )
        return {
            "latitude": quantised(float(latitude), 1e-7),
            "longitude": quantised(float(longitude), 1e-7),
            "accuracy": self.WANDER_M * self.entry.noise,
        }

    def _scatter(self, sigma: float) -> complex:
        return complex(self.noise(sigma), self.noise(sigma))
