"""Whether a template takes a message's content as a list of parts or as one string.

vLLM decides this from the template's syntax tree. Its rule misses some templates that could take a list, and since
the prompt is what vLLM makes it, so must this one.
"""

from jinja2 import nodes


def takes_parts(template: nodes.Template) -> bool:
    """Whether a loop runs over the content of a message."""
    loops = list(template.find_all(nodes.For))
    lists = _names_of_message_list(template)
    targets = [loop.target for loop in loops if _dotted_name(_unwrapped(loop.iter)) in lists]
    if not all(isinstance(target, nodes.Name) for target in targets):
        return False
    messages = {_dotted_name(target) for target in targets}

    # A loop over a bare name counts if that is `content`, or in a macro, a parameter that is given the content.
    content_names = {id(loop): {"content"} for loop in loops}
    for macro in template.find_all(nodes.Macro):
        parameters = _content_parameters(macro, template, messages)
        content_names |= {id(loop): parameters for loop in macro.find_all(nodes.For)}
    for loop in loops:
        is_named = isinstance(loop.iter, nodes.Name) and loop.iter.name in content_names[id(loop)]
        if is_named or _is_content(loop.iter, messages):
            return isinstance(loop.target, nodes.Name)
    return False


def _names_of_message_list(template: nodes.Template) -> set[str]:
    """`messages`, and every variable or member of a namespace that is set to all or some of them."""
    assignments: list[tuple[str, nodes.Node]] = []
    for assignment in template.find_all(nodes.Assign):
        target = _dotted_name(assignment.target)
        match assignment.node:
            case nodes.Call(node=nodes.Name(name="namespace"), kwargs=members):
                assignments += [(f"{target}.{member.key}", member.value) for member in members]
            case value:
                assignments.append((target, value))
    names = {"messages"}
    while added := {name for name, value in assignments if name and _dotted_name(_unwrapped(value)) in names} - names:
        names |= added
    return names


def _content_parameters(macro: nodes.Macro, template: nodes.Template, messages: set[str]) -> set[str]:
    names = [parameter.name for parameter in macro.args]
    given: list[tuple[str, nodes.Node]] = []
    for call in template.find_all(nodes.Call):
        if _dotted_name(call.node) == macro.name:
            given += zip(names, call.args, strict=False)
            given += [(keyword.key, keyword.value) for keyword in call.kwargs]
    return {name for name, value in given if name in names and _is_content(value, messages)}


def _is_content(node: nodes.Node, messages: set[str]) -> bool:
    match _unwrapped(node):
        case nodes.Getattr(node=owner, attr="content") | nodes.Getitem(node=owner, arg=nodes.Const(value="content")):
            return _dotted_name(owner) in messages
    return False


def _unwrapped(node: nodes.Node) -> nodes.Node:
    """An expression without its filters, tests and slices."""
    match node:
        case (
            nodes.Filter(node=nodes.Node() as inner)
            | nodes.Test(node=inner)
            | nodes.Getitem(node=inner, arg=nodes.Slice())
        ):
            return _unwrapped(inner)
    return node


def _dotted_name(node: nodes.Node) -> str:
    """Such as `messages` or `ns.history`, and empty for any other expression."""
    match node:
        case nodes.Name():
            return node.name
        case nodes.NSRef():
            return f"{node.name}.{node.attr}"
        case nodes.Getattr() if owner := _dotted_name(node.node):
            return f"{owner}.{node.attr}"
    return ""
