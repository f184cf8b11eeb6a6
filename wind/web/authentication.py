"""The authenticators: a team's server accepts members, and the viewer only the local person."""

from dataclasses import dataclass

from wind.store.access import LOCAL_PERSON, Caller


@dataclass(frozen=True)
class Authenticator:
    team: bool
    cookie: str  # Cookies ignore ports, and one machine can run both.

    @property
    def guest_cookie(self) -> str:
        """Name the cookie that ties the sign-in form to a browser with no login yet."""
        return f"{self.cookie}_form"

    def let_in(self, caller: Caller | None) -> Caller | None:
        return caller if caller and (caller.id != LOCAL_PERSON.id) == self.team else None


TEAM = Authenticator(team=True, cookie="wind_login")
VIEWER = Authenticator(team=False, cookie="wind_viewer")
