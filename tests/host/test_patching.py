from bulldogger.host import notices
from bulldogger.host.patching import Patcher


class Base:
    def double(self, number):
        return number * 2


def test_undo_restores_what_a_class_had_and_what_it_inherited():
    class Derived(Base):
        size = 1

    patcher, seen = Patcher(notices.guard("patch")), []
    patcher.replace(Derived, "size", 2)
    patcher.replace(Derived, "size", 3)
    patcher.after_call(Derived, "double", lambda result, _, number: seen.append((number, result)))
    assert (Derived.size, Derived().double(4), seen) == (3, 8, [(4, 8)])

    patcher.undo()
    assert (Derived.size, "double" in vars(Derived)) == (1, False)


def test_undo_leaves_a_later_patch_in_place_with_ours_idle_beneath_it():
    class Derived(Base):
        pass

    patcher, seen = Patcher(notices.guard("patch")), []
    patcher.after_call(Derived, "double", lambda *call: seen.append(call))
    ours = Derived.double
    Derived.double = lambda self, number: ours(self, number) + 1

    patcher.undo()
    assert (Derived().double(4), seen) == (9, [])
