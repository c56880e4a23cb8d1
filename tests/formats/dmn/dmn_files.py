"""The text of small DMN files."""

from xml.sax.saxutils import escape

CAMUNDA = "http://camunda.org/schema/1.0/dmn"


def model(*elements, namespace="shop"):
    return (
        '<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" '
        f'xmlns:camunda="{CAMUNDA}" namespace="{namespace}">\n'
        + "\n".join(elements)
        + "\n</definitions>"
    )


def column(expression, type_ref="", values="", attributes=""):
    return (
        f'<input {attributes}><inputExpression typeRef="{type_ref}">'
        f"<text>{escape(expression)}</text></inputExpression>"
        f"<inputValues><text>{escape(values)}</text></inputValues></input>"
    )


def output(name="", values="", default=""):
    return (
        f'<output name="{name}"><outputValues><text>{escape(values)}</text></outputValues>'
        f"<defaultOutputEntry><text>{default}</text></defaultOutputEntry></output>"
    )


def decision(name, columns, rules, requires=(), policy="FIRST", outputs=None, type_ref=""):
    """A table whose id is its name. Each rule is its input entries and then its output entries."""
    outputs = outputs or [output()]
    lines = [
        f'<decision id="{name}" name="{name}"><variable name="{name}" typeRef="{type_ref}"/>'
        + "".join(map(requirement, requires))
        + f'<decisionTable hitPolicy="{policy}">'
        + "".join([*columns, *outputs])
    ]
    tags = ["inputEntry"] * len(columns) + ["outputEntry"] * len(outputs)
    for rule in rules:
        entries = (
            f"<{tag}><text>{escape(text)}</text></{tag}>"
            for tag, text in zip(tags, rule, strict=True)
        )
        lines.append(f"<rule>{''.join(entries)}</rule>")
    return "\n".join(lines) + "</decisionTable></decision>"


def requirement(name):
    return f'<informationRequirement><requiredDecision href="#{name}"/></informationRequirement>'


def literal(name, expression, requires=()):
    return boxed(name, feel(expression), requires)


def boxed(name, logic, requires=()):
    """A decision with any boxed expression."""
    requirements = "".join(map(requirement, requires))
    return f'<decision id="{name}" name="{name}">{requirements}{logic}</decision>'


def feel(expression, attributes=""):
    return f"<literalExpression {attributes}><text>{escape(expression)}</text></literalExpression>"


def table(columns, rules, **keys):
    """A table that is no decision by itself."""
    text = decision("table", columns, rules, **keys)
    return text[text.index("<decisionTable") :].removesuffix("</decision>")


def context(entries, result=""):
    """A context from the logic of each entry by its name, and that of its result."""
    parts = [f'<variable name="{name}"/>{logic}' for name, logic in entries.items()]
    parts += filter(None, [result])
    return f"<context>{''.join(f'<contextEntry>{part}</contextEntry>' for part in parts)}</context>"


def invocation(function, arguments):
    bindings = (
        f'<binding><parameter name="{name}"/>{feel(argument)}</binding>'
        for name, argument in arguments.items()
    )
    return f"<invocation>{feel(function)}{''.join(bindings)}</invocation>"


def knowledge_model(name, parameters, logic):
    formal = "".join(f'<formalParameter name="{parameter}"/>' for parameter in parameters)
    return (
        f'<businessKnowledgeModel name="{name}"><encapsulatedLogic>{formal}{logic}'
        "</encapsulatedLogic></businessKnowledgeModel>"
    )


def input_data(name, type_ref=""):
    return f'<inputData name="{name}"><variable name="{name}" typeRef="{type_ref}"/></inputData>'


def item(name, type_ref, values="", tag="itemDefinition"):
    allowed = f"<allowedValues><text>{escape(values)}</text></allowedValues>"
    return f'<{tag} name="{name}"><typeRef>{type_ref}</typeRef>{allowed}</{tag}>'


def structure(name, fields):
    """A type from the names of its fields and of their types."""
    components = (item(*field, tag="itemComponent") for field in fields.items())
    return f'<itemDefinition name="{name}">{"".join(components)}</itemDefinition>'
