"""ros2_control's joint trajectory controller as its source reads, on an arm that lags its commands. It needs no ROS."""

from collections import deque


class Controller:
    """Unless `from_desired`, each trajectory starts from the measured state. Its time runs at `scaling`."""

    def __init__(self, names, joints, lag=0.034, from_desired=False):
        self.names, self.lag, self.from_desired = list(names), lag, from_desired
        self.joints, self.speeds = list(joints), [0.0] * len(joints)
        self.active, self.scaling, self.refused = True, 1.0, 0
        self._now = self._own_time = 0.0
        self._knots = [(0.0, self.joints, self.speeds)]  # times, positions and velocities, which cubics join
        self._sent = deque()

    def take(self, names, points):
        """A trajectory, whose points are seconds, positions and velocities."""
        if sorted(names) != sorted(self.names) or any(points[-1][2]):
            self.refused += 1
        elif self.active:
            now, order = self._own_time, [names.index(name) for name in self.names]
            start = self._desired() if self.from_desired else (self.joints, self.speeds)
            later = [(now + t, [q[i] for i in order], [v[i] for i in order]) for t, q, v in points]
            self._knots = [(now, *start), *later]

    def step(self, dt):
        self._now, self._own_time = self._now + dt, self._own_time + dt * self.scaling
        if not self.active:  # it holds, and begins from the measured state when it is activated
            self._knots = [(self._own_time, self._desired()[0], [0.0] * len(self.joints))]
        joints, speeds = self._desired()
        self._sent.append((self._now + self.lag, joints, [self.scaling * speed for speed in speeds]))
        while self._sent and self._sent[0][0] <= self._now:
            _, self.joints, self.speeds = self._sent.popleft()

    def _desired(self):
        known, now = self._knots, self._own_time
        for (t0, q0, v0), (t1, q1, v1) in zip(known, known[1:]):  # noqa: RUF007
            if now < t1:
                span, joints, speeds = t1 - t0, [], []
                u = max(now - t0, 0) / span
                for a, b, va, vb in zip(q0, q1, v0, v1):
                    c2, c3 = 3 * (b - a) - span * (2 * va + vb), span * (va + vb) - 2 * (b - a)
                    joints.append(a + span * va * u + c2 * u**2 + c3 * u**3)
                    speeds.append(va + (2 * c2 * u + 3 * c3 * u**2) / span)
                return joints, speeds
        return known[-1][1], [0.0] * len(self.joints)
