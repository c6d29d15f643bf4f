"""What a library does with what it loads. Unless it is listed here, we suppose the worst.

A library that imports a module of the project may use any name in it, and one that reads a file
may keep it for every later caller. That is safe, but on Django it would make a template count for
each test that sends a request. These tables narrow it where the library's source shows more.
"""

from collections.abc import Iterable, Iterator
from types import CodeType, FrameType

from bulldogger.host.frames import is_within, module_of
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.runners import registry

_OF_A_URLCONF = ("urlpatterns", "app_name", "handler400", "handler403", "handler404", "handler500")
_MODULE = "{}"
# A function that imports by name -> all that it uses of the module, as in `outline/mentions.py`.
_IMPORTERS = {
    "django.apps.config.AppConfig.import_models": ("^:" + _MODULE,),
    "django.utils.module_loading.autodiscover_modules": ("^:" + _MODULE,),
    "django.urls.conf.include": tuple(f"?:{name}" for name in _OF_A_URLCONF),
    "django.urls.resolvers.URLResolver.urlconf_module": tuple(f"?:{n}" for n in _OF_A_URLCONF),
}
# It puts what it reads in the database, which the test's own transaction takes back.
KEEPS_NOTHING = ("django.core.management.commands.loaddata",)
# The rest of the standard library reads a file anew each time that it is asked.
STANDARD_CACHES = ("linecache", "mimetypes", "gettext", "zoneinfo", "filecmp")

_INSTANCE, _MODEL = "+", "%"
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
    "django.db.models.base": {"Model.__init__": _INSTANCE, "ModelBase.add_to_class": _MODEL},
}


def is_runner(module: str) -> bool:
    """It uses no more of a module than its tests, or a name that it is given."""
    packages = (each for r in registry.loaded.values() for each in (*r.packages, *r.loaders))
    return is_within(module, ("bulldogger", *packages))


def uses_of_module(importer: FrameType, name: str) -> list[Node]:
    """`name` is the last part of the module's."""
    words = _IMPORTERS.get(f"{module_of(importer)}.{importer.f_code.co_qualname}", ["@:" + _MODULE])
    return [Node(nodes.WORD, "", word.format(name)) for word in words]


def probed_in(code: CodeType, module: str) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if type(inner) is CodeType:
            yield from [inner] if inner.co_qualname in PROBED[module] else probed_in(inner, module)


def asked_for(frame: FrameType) -> list[Node]:
    """What the call is about, if its function is probed."""
    argument = PROBED.get(module_of(frame), {}).get(frame.f_code.co_qualname)
    if argument is None:
        return []
    if argument == _MODEL:
        return _words_for(_MODEL, [frame.f_locals["cls"]])
    if argument == _INSTANCE:
        return _words_for(_INSTANCE, type(frame.f_locals["self"]).__mro__)
    name, _, attribute = argument.partition(".")
    value = frame.f_locals.get(name)
    if attribute:
        value = getattr(value, "__dict__", {}).get(attribute)
    return [Node(nodes.TEMPLATE, "", str.__str__(value))] if issubclass(type(value), str) else []


def _words_for(mark: str, classes: Iterable[type]) -> list[Node]:
    return [
        Node(nodes.WORD, "", f"{mark}:{module.rpartition('.')[2]}.{each.__name__}")
        for each in classes
        if not (module := str(each.__module__)).startswith(("django.", "builtins", "__fake__"))
    ]
