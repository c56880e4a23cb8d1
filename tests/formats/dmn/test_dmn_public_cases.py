"""Asks `why` of each decision in the examples of Camunda and KIE.

The expected outcomes are worked out from the files' rules, and not taken from an engine.
"""

import pytest

from contrastive import read_rules
from support import SHARED, needs_shared

pytestmark = needs_shared
BOOKING = {
    "bookingInfo": {"yearsWithMembership": 10, "clubMembership": "Silver", "hotelCreditCard": False}
}
DINNER = {"season": "Spring", "guestCount": 5, "guestsWithChildren": True}
LOAN = {
    "Client": {"age": 60, "salary": 2500, "existing payments": 400},
    "Loan": {"duration": 20, "installment": 225},
    "SupremeDirector": "No",
    "Bribe": 100,
}
MORTGAGE = {
    "Loan Amount": 130_000,
    "Appraised Value": 200_000,
    "Credit Score": 700,
    "Best Rate": 0.04,
    "Borrower": {"Monthly Other Debt": 374.67, "Monthly Income": 4000},
}
SPEEDING = {
    "Violation": {"Type": "speed", "Actual Speed": 130, "Speed Limit": 100},
    "Driver": {"Points": 13},
}
AMERICAN = {"employee": {"address": {"country": "US"}}}
PAY_DAY = "2019-05-15T23:59:00.123+00:00"
PAYROLL = {
    "employee": "(the input employee)",
    **dict.fromkeys(("paymentDate", "taxRate", "vacationDays")),
}
EXAMPLES = {
    "camunda-DetermineAccess": (
        BOOKING,
        {
            "Determine VIP access": True,
            "Determine benefits": {"roomUpgrade": True, "freeDrinks": 2, "breakfast": "Western"},
        },
    ),
    "camunda-RiskAssessment": (
        {
            "application": {
                "applicant": {"age": 25},
                "car": {"manufacturer": "Porsche", "type": "911"},
            }
        },
        {
            "Risk Assessment": [
                {"risk": "Young and too\xa0fast", "riskAssessment": "red"},
                {"risk": "Fast and furious", "riskAssessment": "yellow"},
            ]
        },
    ),
    "camunda-determineBeverages": (
        {"dish": "Stew", "children": False},
        {"Beverages": ["Guiness", "Water"]},
    ),
    "camunda-dinnerDecisions": (
        DINNER,
        {"Dish": "Steak", "Beverages": ["Pinot Noir", "Apple Juice", "Water"]},
    ),
    "camunda-dish-decision": ({"season": "Fall", "guestCount": 9}, {"Dish": "Stew"}),
    "camunda-fraudRating": (
        {"paymentRejected": True, "numberOfPayouts": 6, "historyOfFraud": True, "claimAmount": 100},
        {"Determine Fraud Rating": -160},
    ),
    "camunda-mitarbeiterErfahrung": (
        {"employee.approvalAuthority": 10_000},
        {"Erfahrung des Mitarbeiters": "Senior"},
    ),
    "camunda-notwendigeKompetenz": (
        {"claim": {"type": "Unfall KFZ", "expenditure": 10_000, "affectedObject": "Auto"}},
        {"Notwendige Kompetenz": ["KFZ", "Experte"]},
    ),
    "camunda-risk_check": (
        {
            "application": {
                "applicant": {"age": 40},
                "employment": "Unemployed",
                "category": "Premium Package",
            },
            "score": 95,
        },
        {"Risk Check": [{"risk": "Lack Of Income", "riskLevel": "red"}]},
    ),
    "camunda-sample": ({"input": "no"}, {"Decision 1": "Not OK", "Decision 2": "world"}),
    "camunda-scoreEmployee": (
        {
            "employee": {"name": "Ada", "claimsAssigned": 5, "experience": "Junior"},
            "claim.expenditure": 1000,
            "Employee and Claim: Identical Region": True,
        },
        {"Score Employee Suitability": 15},
    ),
    "camunda-screening-config": (
        {"purpose": "automation", "role": "student"},
        {
            "General Config": {"general_switch": True, "linkLabel": "Join our user research now"},
            "Evaluate Answers": False,
        },
    ),
    "kie-LoanEligibility": (
        LOAN,
        {"Eligibility": "Yes", "Judgement": "No", "Is Enough?": 0, "Decide": False},
    ),
    "kie-Prequalification": (
        MORTGAGE,
        {"LTV": 0.65, "LLPA": 0.5, "Loan Payment": 625.33, "DTI": 0.25, "Qualified?": True},
    ),
    "kie-TrafficViolation": (
        SPEEDING,
        {"Fine": {"Amount": 1000, "Points": 7}, "Should the driver be suspended?": "Yes"},
    ),
    "kie-dtevent": ({"a": 1, "b": 0}, {"my decision": {"e1": ["a gt 0"], "e2": "r1"}}),
    "kie-habitability": ({"oxygene": 9, "temperature": 39}, {"habitability": "hardly doable"}),
    "kie-loan-application-age-limit": (
        {"Applicant": {"age": 20, "id": "A7"}, "Application": {"applicantId": "A7"}},
        {"Approvement": {"explanation": "Underage", "approved": False}},
    ),
    "kie-paymentDate": (
        AMERICAN,
        {"paymentDate": PAY_DAY, "compute Payroll": PAYROLL | {"paymentDate": PAY_DAY}},
    ),
    "kie-taxRate": (AMERICAN, {"taxRate": 35, "compute Payroll": PAYROLL | {"taxRate": 35}}),
    "kie-triage": (
        {"ProductFamily": "Storage", "ProductName": "Gluster"},
        {"SupportGroup": "Storage"},
    ),
    "kie-vacationDays": (
        AMERICAN,
        {"vacationDays": 10, "compute Payroll": PAYROLL | {"vacationDays": 10}},
    ),
}
"""By file: a case, and the outcome of each decision."""


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_decision_of_an_example_gets_its_outcome(name):
    case, expected = EXAMPLES[name]
    rules = read_rules(SHARED / f"data/dmn-examples/{name}.dmn")
    outcomes = {decision: rules.why(case, decision=decision).outcome for decision in expected}
    assert outcomes == expected
