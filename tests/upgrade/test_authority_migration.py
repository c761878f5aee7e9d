import importlib

from django.apps import apps

from codeact_app.access.tokens import user_for_token
from codeact_app.actions import people
from codeact_app.models import Mount, User

migration = importlib.import_module("codeact_app.migrations.0006_keep_authority_as_it_was")


def test_a_rule_may_still_delete_and_move_where_it_could_write(make_agent):
    read, written = (Mount.objects.create(name=name, mount_path=f"/{name}") for name in ("read", "written"))
    rule = make_agent().rules.create(name="tidy")
    rule.readable_mounts.add(read)
    rule.writable_mounts.add(written)
    migration.keep_what_rules_allow(apps, None)
    assert list(rule.deletable_mounts.all()) == list(rule.movable_mounts.all()) == [written]


def test_the_token_of_someone_who_was_locked_out_does_not_come_back(operator, viewer):
    tokens = [people.create_token(None, person) for person in (operator, viewer)]
    User.objects.filter(pk=operator.pk).update(is_active=False)
    migration.end_what_inactive_people_hold(apps, None)
    User.objects.update(is_active=True)
    assert [user_for_token(token) for token in tokens] == [None, viewer]
