"""What a library does with what it loads. Unless it is listed here, we suppose the worst.

A library that imports a module of the project may use any name in it, and one that reads a file
may keep it for every later caller. That is safe, but on Django it would make a template count for
each test that sends a request. These tables narrow it where the library's source shows more.
"""

import functools
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType

from bulldogger.host.frames import callers, is_within, module_of
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.runners import registry

_OF_A_URLCONF = ("urlpatterns", "app_name", "handler400", "handler403", "handler404", "handler500")
# Functions that import a module by name, and use only its classes, or only those names.
_KEEP_CLASSES = (
    "django.apps.config.AppConfig.import_models",
    "django.utils.module_loading.autodiscover_modules",
)
_READ_A_URLCONF = ("django.urls.conf.include", "django.urls.resolvers.URLResolver.urlconf_module")
_FRAMES_OF_AN_IMPORT = 10
# It puts what it reads in the database, which the test's own transaction takes back.
KEEPS_NOTHING = ("django.core.management.commands.loaddata",)
# The rest of the standard library reads a file anew each time that it is asked.
STANDARD_CACHES = ("linecache", "mimetypes", "gettext", "zoneinfo", "filecmp")

# Functions that report each call, by module. A template engine finds what it has kept by name,
# and a model's methods can be called on an instance that no code of the project has named.
PROBED = {
    "django.template.loaders.base": {"Loader.get_template": "template_name"},
    "django.template.loaders.cached": {"Loader.get_template": "template_name"},
    "django.template.context": {"RenderContext.push_state": "template.name"},
    "jinja2.environment": {
        "Environment._load_template": "name",
        "Template.new_context": "self.name",
    },
    "django.db.models.base": {
        "Model.__init__": nodes.INSTANCE_OF,
        "ModelBase.add_to_class": nodes.MODEL,
    },
}


def is_runner(module: str) -> bool:
    """It uses no more of a module than its tests, or a name that it is given."""
    return _is_of_a_runner(module, len(registry.loaded))


@functools.cache
def _is_of_a_runner(module: str, runners_loaded: int) -> bool:
    packages = [each for r in registry.loaded.values() for each in (*r.packages, *r.loaders)]
    return is_within(module, ("bulldogger", *packages))


def uses_of_module(importer: FrameType, name: str) -> list[Node]:
    """`name` is the last part of the module's."""
    function = f"{module_of(importer)}.{importer.f_code.co_qualname}"
    if function in _READ_A_URLCONF:
        return [nodes.word(nodes.ANYWHERE, each) for each in _OF_A_URLCONF]
    return [nodes.word(nodes.CLASSES_OF if function in _KEEP_CLASSES else nodes.AS_VALUE, name)]


def probed_in(code: CodeType, module: str) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if type(inner) is CodeType:
            yield from [inner] if inner.co_qualname in PROBED[module] else probed_in(inner, module)


def asked_for(frame: FrameType) -> list[Node]:
    """What the call is about, if its function is probed."""
    argument = PROBED.get(module_of(frame), {}).get(frame.f_code.co_qualname)
    if argument is None:
        return []
    if argument == nodes.MODEL:
        return _words_for(nodes.MODEL, [frame.f_locals["cls"]])
    if argument == nodes.INSTANCE_OF:
        return _words_for(nodes.INSTANCE_OF, type(frame.f_locals["self"]).__mro__)
    name, _, attribute = argument.partition(".")
    value = frame.f_locals.get(name)
    if attribute:
        value = getattr(value, "__dict__", {}).get(attribute)
    return [Node(nodes.TEMPLATE, "", str.__str__(value))] if issubclass(type(value), str) else []


def macro_file_above(frame: FrameType) -> Node | None:
    """Jinja runs a file of macros once and keeps it, with all the templates that it imported."""
    for each in callers(frame)[:_FRAMES_OF_AN_IMPORT]:
        if each.f_code.co_qualname.startswith("Template._get_default_module"):
            return Node(nodes.TEMPLATE, "", str(vars(each.f_locals["self"]).get("name")))
    return None


def _words_for(mark: str, classes: Iterable[type]) -> list[Node]:
    return [
        nodes.word(mark, f"{module.rpartition('.')[2]}.{each.__name__}")
        for each in classes
        if not (module := str(each.__module__)).startswith(("django.", "builtins", "__fake__"))
    ]
