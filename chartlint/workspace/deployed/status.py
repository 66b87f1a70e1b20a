"""What the evidence says about one file or chart."""

from dataclasses import dataclass

NAME_IT = "name its path to check it"


@dataclass(frozen=True)
class DeploymentStatus:
    reason: str = ""  # why it may not be deployed; empty if it is
    scope: str = "."  # the file or directory that the reason is about
    is_checked: bool = True  # False if it is evidently not meant for a cluster as it stands

    @property
    def is_deployed(self) -> bool:
        return not self.reason

    @property
    def condition(self) -> str:
        """The condition that turns its errors into warnings."""
        return f"if it is deployed: {self.reason}" if self.reason else ""


DEPLOYED = DeploymentStatus()


# These reasons name no file, so that a report lists all the files that share one in a single entry.
def input_of_a_test(scope: str) -> DeploymentStatus:
    return DeploymentStatus("it is the input of a test", scope, is_checked=False)


def scaffolding(scope: str) -> DeploymentStatus:
    return DeploymentStatus("it is a template that another tool or its reader fills in", scope, is_checked=False)
