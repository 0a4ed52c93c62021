from app.api import sign_in
from app.settings import settings
from app.store import keys
from app.store.database import writing


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_replacing_the_operators_key_ends_what_came_from_it(api, monkeypatch):
    def signed_in(key):
        return api.post("/sign-in", headers=bearer(key)).json()["key"]

    def statuses(*secrets):
        return {api.get("/v1/jobs", headers=bearer(key)).status_code for key in secrets}

    used, unused = (sign_in.link("").partition("=")[2] for _ in range(2))
    with writing() as session:
        others = [keys.issue(session, owner, owner, "full") for owner in ("ada", keys.OPERATOR)]
    others += [signed_in(key) for key in others]
    own = [first := signed_in(settings().api_key), signed_in(first), signed_in(used)]
    assert statuses(*own, *others) == {200}

    monkeypatch.setattr(settings(), "api_key", "the-new-key")
    assert statuses(*own) == {401}
    assert api.post("/sign-in", headers=bearer(unused)).status_code == 401
    assert statuses(*others, signed_in("the-new-key")) == {200}
