"""What the fault test does to a cluster. Each fault finds it whole, and undoes what it did."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from tests.cluster.traffic import Traffic
from tests.harness.cluster import ETCD, Cluster, Node
from tests.harness.networks import CuttableNetwork


@dataclass
class Scene:
    cluster: Cluster
    network: CuttableNetwork
    traffic: Traffic
    dice: random.Random
    lease_s: float

    def __post_init__(self) -> None:
        self.leader = self.cluster.leader()
        self.epoch = self.leader.view()["epoch"]
        self.followers = self.cluster.followers()
        self.dice.shuffle(self.followers)

    def wait_for_successor(self) -> None:
        """The other two must take over, and serve their clients, while the fault lasts."""
        successor = self.cluster.leader(after_epoch=self.epoch)
        assert successor is not self.leader, f"{self.leader} was elected again"
        self.traffic.wait_for_confirms(*self.followers)

    def wait_for_service_without(self, absent: Node) -> None:
        self.traffic.wait_for_confirms(*(node for node in self.cluster if node is not absent))

    def linger(self, longest_s: float) -> None:
        """Varies the moment of the next step."""
        time.sleep(self.dice.uniform(0, longest_s))


def kill_leader(scene: Scene) -> None:
    scene.leader.kill()
    scene.wait_for_successor()
    scene.leader.start()


def kill_follower(scene: Scene) -> None:
    victim = scene.followers[0]
    victim.kill()
    scene.wait_for_service_without(victim)
    scene.linger(1)
    victim.start()


def pause_leader(scene: Scene) -> None:
    scene.leader.pause()
    scene.wait_for_successor()
    scene.leader.resume()


def cut_leader_from_etcd(scene: Scene) -> None:
    scene.network.cut(scene.leader.name, ETCD)
    scene.wait_for_successor()
    scene.network.heal()


def cut_leader_from_followers(scene: Scene) -> None:
    scene.network.cut(scene.leader.name, *(node.name for node in scene.followers))
    scene.wait_for_successor()
    scene.network.heal()


def restart_etcd(scene: Scene) -> None:
    scene.cluster.etcd.kill()
    scene.linger(scene.lease_s * 1.5)
    scene.cluster.etcd.start()


def wipe_follower(scene: Scene) -> None:
    victim = scene.followers[0]
    victim.kill()
    victim.wipe()
    victim.start()


def step_down(scene: Scene) -> None:
    assert scene.cluster.step_down() is not scene.leader


def kill_leader_during_a_return(scene: Scene) -> None:
    """The follower may be copying, catching up or being added. The leader is back at once."""
    scene.dice.choice([kill_follower, wipe_follower])(scene)
    scene.followers[0].wait_for_log("following")
    scene.linger(0.2)
    scene.leader.restart(kill=True)


def kill_all(scene: Scene) -> None:
    for act in (Node.kill, Node.start):
        for node in scene.dice.sample(scene.cluster.nodes, k=len(scene.cluster.nodes)):
            act(node)
            scene.linger(0.05)


FAULTS: dict[str, Callable[[Scene], None]] = {
    "leader killed": kill_leader,
    "follower killed": kill_follower,
    "leader paused": pause_leader,
    "leader cut from etcd": cut_leader_from_etcd,
    "leader cut from followers": cut_leader_from_followers,
    "etcd restarted": restart_etcd,
    "follower wiped": wipe_follower,
    "step-down": step_down,
    "leader killed during a return": kill_leader_during_a_return,
    "all killed": kill_all,
}
# These end every connection, so the first confirm on a new one is the successor's.
HANDOVERS = ("leader killed", "step-down")
