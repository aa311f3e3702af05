// Reads the answers to a request's questions. The gateway checks them.

import { fieldsOf } from "./drafts.js";

/** The radio button that chooses the free text. Only a question of single choice has one. @param {Element} question */
const ownChoice = (question) => question.querySelector("[value='']");

/** For each question, its chosen labels and free text. Without questions, undefined. @param {HTMLFormElement} form */
export function answersOf(form) {
  const questions = new Set(fieldsOf(form).flatMap((field) => field.closest("[data-question]") ?? []));
  if (!questions.size) return undefined;
  return [...questions].map((question) => {
    const labels = [...question.querySelectorAll("input")].filter((box) => box.checked).map((box) => box.value);
    const text = ownChoice(question)?.checked === false ? "" : question.querySelector("textarea")?.value;
    return [...labels, text].filter(Boolean);
  });
}

/** Typing an answer chooses it. @param {Element} field */
export function onQuestionInput(field) {
  const question = field.closest("[data-question]");
  const choice = question && ownChoice(question);
  if (choice && field instanceof HTMLTextAreaElement && field.value.trim()) choice.checked = true;
}
